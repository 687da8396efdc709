"""What the estimators are built from. Nothing here knows of files, configs or commands."""
