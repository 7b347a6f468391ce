-- The bound on the queue, by the rules of frontier/overflow.py.
local load_aside, save_aside = records(key('put aside'), { 'links', 'ranks', 'detour', 'from_barren' })
local SAMPLE, SHARE_DROPPED, SHARE_KEPT = 500, 0.25, 0.9

local function put_aside(page, more)
  local note = load_aside(page) or { links = 0, ranks = 0, detour = more.detour, from_barren = true }
  note.links, note.ranks = note.links + more.links, note.ranks + more.ranks
  note.detour, note.from_barren = math.min(note.detour, more.detour), note.from_barren and more.from_barren
  save_aside(page, note)
  crawl.put_aside = crawl.put_aside + more.links
end

local function take_aside(page)
  local note = load_aside(page)
  if note then
    call('HDEL', key('put aside'), page)
    crawl.put_aside = crawl.put_aside - note.links
  end
  return note
end

local function worst_first()
  local found, sample = call('HRANDFIELD', JOBS, SAMPLE, 'WITHVALUES'), {}
  for at = 1, #found, 2 do
    local job = read_job(found[at], found[at + 1])
    if is_droppable(job) then
      local name = host_of(job.url)
      local host = hosts[name] or load_host(name)
      local site = site_named(host.site)
      job.is_open = job.state == QUEUED and site.spent < budget_of(site) and host.ready_at <= parked_after
      job.rank = priority_of(job) - (is_suspect(site) and 3 or 0)
      sample[#sample + 1] = job
    end
  end
  table.sort(sample, function(one, other)
    if one.is_open ~= other.is_open then return other.is_open end
    if one.rank ~= other.rank then return one.rank < other.rank end
    return one.arrival > other.arrival
  end)
  return sample
end

-- A step must be short, so a queue that is far over its bound shrinks over several.
local function trim(added)
  local bound = limits.max_queue or math.huge
  for _ = 0, 3 + added / 50 do
    if crawl.droppable <= bound then return end
    local sample = worst_first()
    for at = 1, math.ceil(math.min(SHARE_DROPPED * #sample, crawl.droppable - SHARE_KEPT * bound)) do
      local job = sample[at]
      put_aside(job.source, {
        links = 1, ranks = priority_of(job), detour = job.detour, from_barren = job.from_barren,
      })
      remove_job(job)
      host_named(host_of(job.url)).lost_a_link = true
    end
  end
end
