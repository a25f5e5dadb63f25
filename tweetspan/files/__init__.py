"""Users' files, and the models and runs that tweetspan stores."""
