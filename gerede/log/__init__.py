"""What is durable: blocks in order of arrival, and what to do when the disk spoils them."""
