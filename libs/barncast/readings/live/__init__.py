"""What senders post or publish: a parser for each format, and the intake that checks what they all yield."""
