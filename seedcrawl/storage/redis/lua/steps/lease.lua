-- Hands out the best jobs that may start now, and says what else is going on.
local function lease_from(name, host)
  local job = load_job(first(key('queue:', name)):sub(7))
  if is_too_far(job.depth, job.detour) and not job.admitted then
    change_job(job, { state = TOO_DEEP })
    return nil
  end
  if not job.admitted then
    if not admit(job) then return nil end
    crawl.since_exploring = crawl.since_exploring + 1
  end
  change_job(job, { state = LEASED, worker = me, source = false })
  return {
    job.id, job.kind, job.url, job.subject or '', priority_of(job), job.depth, job.seed,
    job.parent, job.detour, job.from_barren, call('HGET', key('evidence'), job.id), job.attempts,
    job.redirects, job.deaths, host.address or false, host.delay or false, host.strikes,
    host.failures, job.redirects > 0 and call('GET', key('cookie:', job.id)),
  }
end

-- Another worker's own job, such as a subrequest, may stand ahead of a host's pages while nothing
-- is leased. A worker that took that for the crawl's end would leave for good.
local function due_behind_others()
  if args.reach > 0 or crawl.owned == 0 then return false end
  for _, worker in ipairs(call('ZRANGE', key('workers'), 0, -1)) do
    local _, at = first(key('resting:', worker))
    if worker ~= me and (first(key('ready:', worker)) or at and at <= parked_after) then
      return math.max(0.25, (at or now) - now)
    end
  end
  return false
end

wake()
local jobs = {}
local may_lease = now >= crawl.not_before and call('ZSCORE', key('workers'), me)
while may_lease and #jobs < args.count do
  local name = next_host(args.reach)
  if not name then break end
  local host = host_named(name)
  local turn = take_turn(host)
  if turn then
    host.ready_at = turn
  else
    local job = lease_from(name, host)
    if job then jobs[#jobs + 1] = job else return_turn(host) end
  end
  settle_hosts()
end
local version = call('GET', key('blocks version')) or ''
local blocks = version ~= args.blocks_known
  and { version, call('SMEMBERS', key('blocked sites')), call('SMEMBERS', key('blocked urls')) }
return reply({
  blocks = blocks,
  jobs = jobs, due = next_due(args.reach) or due_behind_others(),
  leased = crawl.leased, owned = crawl.owned,
  seeder = crawl.seeder, seeds = call('LRANGE', key('seeds'), args.seeds_known, args.seeds_known + 999),
  has_begun = call('EXISTS', key('seeds'), key('begun')) > 0,
  pushed = call('LRANGE', args.list, -500, -1),
})
