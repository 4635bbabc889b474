"""Generated training data for the stages that improve another stage's map."""
