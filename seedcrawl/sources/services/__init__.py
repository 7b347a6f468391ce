"""Online sources of posts, and collecting from them within bounds."""
