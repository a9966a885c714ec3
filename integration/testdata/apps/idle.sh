# Does nothing, as a single process.
exec sleep 600
