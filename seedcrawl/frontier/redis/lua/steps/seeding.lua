-- One worker at a time chooses seeds, and each set of inputs is chosen from once.
if args.done and crawl.seeder == me then
  crawl.seeder = false
  if args.succeeded then call('SADD', key('chosen from'), args.inputs) end
end
if args.done or call('SISMEMBER', key('chosen from'), args.inputs) == 1 then return reply('over') end
if not crawl.seeder and call('ZSCORE', key('workers'), me) then crawl.seeder = me end
return reply(crawl.seeder == me and 'mine' or 'theirs')
