# No objects.
