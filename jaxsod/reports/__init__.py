"""Tables, plots and pages of results. Nothing that scores imports them."""
