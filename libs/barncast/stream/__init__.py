"""What every stage is built from: names, blocks of records, state and the stage contract."""
