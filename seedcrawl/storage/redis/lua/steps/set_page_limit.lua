-- Raises the page limit of the run, for its workers and for those that join it.
if args.max_pages > limits.max_pages then
  limits.max_pages, crawl.defaults = args.max_pages, args.defaults
  admit_seeds()
end
return reply()
