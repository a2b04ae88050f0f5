"""What can be asked of the views. `table` lists it all."""
