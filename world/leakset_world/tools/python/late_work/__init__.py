"""What Python tools still have to do once a call has returned."""
