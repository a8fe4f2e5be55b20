"""Models that nothing trains any more. Files of format 3 and earlier hold them."""
