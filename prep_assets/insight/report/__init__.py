"""The parts of `prep report`, and the template that shows them."""
