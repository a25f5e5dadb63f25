"""What tweetspan keeps: models, runs, notes and their migrations. No torch."""
