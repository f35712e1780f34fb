"""What is particular to each part of the business, a package each, and the views that span them."""
