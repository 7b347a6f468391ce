-- Jobs that are not finished. The id of a probe or an errand ends with its worker's name.
local load_fields, save_job = records(key('jobs'), {
  'kind', 'state', 'admitted', 'url', 'subject', 'merit', 'support', 'sightings', 'arrival',
  'depth', 'seed', 'parent', 'detour', 'from_barren', 'attempts', 'redirects', 'deaths', 'due',
  'worker', 'held',
})

local function load_job(id)
  local job = load_fields(id)
  if job then job.id = id end
  return job
end

-- Much quicker than reading the whole record.
local function merit_of(id)
  local packed = call('HGET', key('jobs'), id)
  return packed and cmsgpack.unpack(packed)[6]
end

local function priority_of(job)
  return job.merit + job.support / job.sightings
end

local function is_too_far(depth, detour)
  return depth > limits.max_depth or detour > limits.max_detour
end

-- Puts a job in every index that its state calls for, or with a change of -1 takes it out.
local function index(job, change)
  local name = host_of(job.url)
  local host, state = host_named(name), job.state
  local function file(zset, score, member)
    if change > 0 then call('ZADD', zset, score, member) else call('ZREM', zset, member) end
  end
  if state == QUEUED then
    local rank = (job.kind == ROBOTS and 4000 or 0) + (job.admitted and 2000 or 0) + priority_of(job)
    file(key('queue:', name), -rank, struct.pack('>I6', job.arrival) .. job.id)
    if job.merit >= SEED_MERIT and not job.admitted then
      file(key('unplaced seeds'), job.arrival, job.id)
    end
  elseif state == LEASED then
    file(key('leases:', job.worker), 0, job.id)
    local count = job.held and 'pages_held' or 'in_flight'
    host[count], crawl.leased = host[count] + change, crawl.leased + change
  elseif state == LATER then
    file(key(job.admitted and 'retries' or 'aside'), job.due, job.id)
  elseif state == SHELVED then
    file(key('shelved'), 0, host.site .. ' ' .. job.id)
  elseif job.depth <= limits.max_depth or change < 0 then
    file(key('detoured'), 0, name .. ' ' .. (job.parent or 'no known') .. job.id)
  end
  if job.kind == FETCH then
    local count = state == TOO_DEEP and 'too_deep' or state == SHELVED and 'shelved' or 'queued'
    crawl[count] = crawl[count] + change
    if job.admitted and state ~= LEASED then file(key('admitted'), 0, name .. ' ' .. job.id) end
  elseif job.kind ~= ROBOTS then
    file(key('owned:', job.id:sub(9)), job.kind, job.id)
    crawl.owned = crawl.owned + change
    if job.kind == PROBE then crawl.probes = crawl.probes + change end
  end
end

local function change_job(job, changes)
  index(job, -1)
  for field, value in pairs(changes) do job[field] = value end
  if job.state ~= LEASED then job.worker, job.held = false, false end
  index(job, 1)
  save_job(job.id, job)
end

local function create_job(job)
  job.arrival, crawl.arrivals = crawl.arrivals, crawl.arrivals + 1
  job.sightings, job.attempts, job.redirects, job.deaths = 1, 0, 0, job.deaths or 0
  index(job, 1)
  save_job(job.id, job)
end

local function remove_job(job)
  index(job, -1)
  call('HDEL', key('jobs'), job.id)
  call('HDEL', key('evidence'), job.id)
end

-- A job that counts against no limit. False if it is there already.
local function add_uncounted(id, kind, url, subject, site)
  if call('HEXISTS', key('jobs'), id) == 1 then return false end
  host_named(host_of(url), site)
  create_job({
    id = id, kind = kind, state = QUEUED, admitted = true, url = url, subject = subject,
    merit = kind == ERRAND and ERRAND_MERIT or SEED_MERIT, support = 0, depth = 0, detour = 0,
    deaths = kind == PROBE and tonumber(call('HGET', key('probe deaths'), id:sub(1, 8))) or 0,
  })
  return true
end

local function my_lease(id)
  local job = load_job(id)
  return job and job.worker == me and job or nil
end
