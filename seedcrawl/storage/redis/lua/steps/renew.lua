-- Renews this worker's leases, requeues those of dead workers, and returns the ones it has lost.
if crawl.id ~= args.crawl then return redis.error_reply('NOCRAWL') end
if args.was_cut_off then
  -- If Redis was away, the others could not renew either, and it may have forgotten their waits.
  -- They try twice a second, and remind it.
  for _, worker in ipairs(call('ZRANGE', key('workers'), 0, -1)) do
    call('ZADD', key('workers'), 'GT', now + args.seconds / 2, worker)
  end
  crawl.not_before = now + math.max(crawl.delay, 1.5)
end
local was_dismissed = not call('ZSCORE', key('workers'), me)
-- A dismissed worker comes back once its hands are empty.
if not was_dismissed or #args.held == 0 then
  call('ZADD', key('workers'), now + args.seconds, me)
  call('HSET', key('reports'), me, args.report)
end
dismiss_the_dead()

local held, lost = {}, {}
for _, id in ipairs(args.held) do
  held[id] = true
  if not call('ZSCORE', key('leases:', me), id) then lost[#lost + 1] = id end
end
-- The reply that handed these out never arrived, or Redis came back with older data.
for _, id in ipairs(call('ZRANGE', key('leases:', me), 0, -1)) do
  if not held[id] then requeue_lease(load_job(id), false) end
end
return reply({
  lost = lost, was_dismissed = was_dismissed, figures = call('HGETALL', key('figures')),
  queued = crawl.queued, wish = call('GET', key('wish')), max_pages = limits.max_pages,
})
