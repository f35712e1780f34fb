"""What can be asked about payments, and about the merchants who take them."""
