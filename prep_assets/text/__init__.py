"""What the stages share: text as buffers, characters, units and Markdown structure."""
