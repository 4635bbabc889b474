"""The papers' experiments, as loops over the one trainer and the one evaluator."""
