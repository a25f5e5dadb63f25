"""Long work as detached `tweetspan` commands, with their state on disk."""
