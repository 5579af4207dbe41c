"""What moves by itself: hands, people, pets and liquid."""
