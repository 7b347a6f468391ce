-- Hosts and sites are read once a step. A host with work lies on one shelf: ready, or resting.
-- view.py reads their fields in this order too.
local load_host, save_host = records(key('hosts'), {
  'site', 'ready_at', 'in_flight', 'slots', 'robots_wanted', 'pages_held', 'delay', 'strikes',
  'failures', 'crawl_delay', 'crawl_delay_until', 'address', 'detour_credit', 'shelf', 'place',
  'rest', 'jobs',
})
local load_site, save_site = records(key('sites'), {
  'spent', 'seeds', 'linkers', 'spam_linkers', 'new_pages', 'spam_pages',
})
local hosts, sites, stale = {}, {}, {}

local function site_named(name)
  sites[name] = sites[name] or load_site(name)
    or { spent = 0, seeds = 0, linkers = 0, spam_linkers = 0, new_pages = 0, spam_pages = 0 }
  return sites[name]
end

local function budget_of(site)
  if site.seeds > 0 then return limits.site_budget end
  local earned = 30 + 10 * site.linkers + 10 * site.new_pages - 20 * site.spam_pages
  return math.min(limits.site_budget, math.max(1, earned))
end

local function is_suspect(site)
  return site.spam_pages > site.new_pages
    or (site.spam_linkers > 0 and site.new_pages == 0 and site.seeds == 0)
end

-- A wait that was set while the clock was fast lasts no longer than was asked.
local function known_host(name)
  local host = hosts[name]
  if not host then
    host = load_host(name)
    if host and host.rest then host.ready_at = math.min(host.ready_at, now + host.rest) end
  end
  hosts[name], stale[name] = host, host
  return host
end

-- The same name with or without "www.", and its host if it is known. The two keep one pace.
local function twin_of(name)
  local bare = name:match('^www%.(.+)')
  if bare and bare:match('^www%.') then return nil end
  local twin = bare or 'www.' .. name
  return known_host(twin), twin
end

-- A host that is asked for is taken to change. A new one needs its site.
local function host_named(name, site)
  local host = known_host(name)
  if not host and site then
    local twin = twin_of(name) or { in_flight = 0, slots = 1, strikes = 0 }
    host = {
      site = site, ready_at = twin.failures == 0 and twin.ready_at or 0,
      in_flight = twin.in_flight, slots = twin.slots, delay = twin.delay, strikes = twin.strikes,
      robots_wanted = 0, pages_held = 0, failures = 0, crawl_delay = 0, crawl_delay_until = 0,
      detour_credit = 0, jobs = 0,
    }
    call('ZADD', key('site hosts'), 0, site .. ' ' .. name)
    hosts[name], stale[name] = host, host
  end
  return host
end

-- The rank of the host's first job, or nil if that job may not start.
local function best_of(host, rank)
  if host.in_flight >= host.slots then return nil end
  if rank >= ROBOTS_RANK then return rank end
  if host.robots_wanted > 0 or (host.pages_held > 0 and rank < SUBREQUEST_RANK) then return nil end
  if rank >= ADMITTED_RANK then return rank end
  local site = site_named(host.site)
  local used = site.spent / budget_of(site)
  if used >= 1 then return nil end
  return rank - (is_suspect(site) and 3 or 0) - math.abs(rank) * crawl.steering.fatigue * used
end

-- A host whose first job belongs to one worker lies on that worker's own shelves.
local function shelve_host(name, host)
  if host.shelf then
    call('ZREM', key(host.shelf), host.place)
    if host.shelf == 'ready:' then call('ZREM', key('untried'), host.place) end
  end
  host.shelf, host.place = false, false
  local head, score = first(key('queue:', name))
  local best = head and best_of(host, -score)
  if not best then return end
  local owner = head:sub(15)
  host.place = head:sub(1, 6) .. name
  if host.ready_at > now then
    local class = best >= ADMITTED_RANK and 'admitted' or best >= 0 and 'trusted' or 'suspect'
    host.shelf = 'resting:' .. (owner ~= '' and owner or class)
    call('ZADD', key(host.shelf), host.ready_at, host.place)
    return
  end
  host.shelf = 'ready:' .. owner
  call('ZADD', key(host.shelf), -best, host.place)
  if owner == '' and best > 0 and site_named(host.site).spent == 0 then
    call('ZADD', key('untried'), -best, host.place)
  end
end

local function settle_hosts()
  for name, host in pairs(stale) do shelve_host(name, host) end
  stale = {}
end

-- A host that was never asked goes with its last link. One from 0.1.0 has no count, and stays.
local function is_needless(host)
  return host.lost_a_link and host.jobs == 0 and host.ready_at == 0 and host.in_flight == 0
    and host.robots_wanted == 0 and host.detour_credit == 0
end

-- Every step ends by returning this.
local function reply(value)
  settle_hosts()
  for name, host in pairs(hosts) do
    host.rest = math.max(0, host.ready_at - now)
    if is_needless(host) then
      call('HDEL', key('hosts'), name)
      call('ZREM', key('site hosts'), host.site .. ' ' .. name)
    else
      save_host(name, host)
    end
  end
  for name, site in pairs(sites) do
    if site.changed then save_site(name, site) end
  end
  call('SET', key('crawl'), cmsgpack.pack(crawl))
  return cmsgpack.pack(value or false)
end
