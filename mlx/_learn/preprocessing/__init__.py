"""From raw features to points, with everything fitted on the training rows alone."""
