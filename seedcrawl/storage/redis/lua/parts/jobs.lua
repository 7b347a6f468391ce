-- Jobs that are not finished. The id of a probe, subrequest or revisit ends with its worker's name.
-- Every link of every page comes this way, so the fields are spelt out, which is much quicker.
-- view.py reads them in this order too.
local JOBS, EVIDENCE, QUEUES = key('jobs'), key('evidence'), key('queue:')
local NO_PARENT = string.rep('\0', 8)

local function read_job(id, packed)
  if not packed then return nil end
  local v = cmsgpack.unpack(packed)
  return {
    id = id, merit = v[1], kind = v[2], state = v[3], admitted = v[4], url = v[5], subject = v[6],
    support = v[7], sightings = v[8], arrival = v[9], depth = v[10], seed = v[11], parent = v[12],
    detour = v[13], from_barren = v[14], attempts = v[15], redirects = v[16], deaths = v[17],
    due = v[18], worker = v[19], held = v[20], cause = v[21], source = v[22],
  }
end

local function save_job(job)
  call('HSET', JOBS, job.id, cmsgpack.pack({
    job.merit, job.kind, job.state, job.admitted or false, job.url, job.subject or false,
    job.support, job.sightings, job.arrival, job.depth, job.seed or false, job.parent or false,
    job.detour, job.from_barren or false, job.attempts, job.redirects, job.deaths,
    job.due or false, job.worker or false, job.held or false, job.cause or false,
    job.source or false,
  }))
end

local function load_job(id)
  return read_job(id, call('HGET', JOBS, id))
end

local function priority_of(job)
  return job.merit + job.support / job.sightings
end

local function is_too_far(depth, detour)
  return depth > limits.max_depth or detour > limits.max_detour
end

local function is_droppable(job)
  return job.source and (job.state == QUEUED or job.state == TOO_DEEP)
end

-- Adds a member to a sorted set, or with a change of -1 takes it out.
local function file(change, zset, score, member)
  if change > 0 then call('ZADD', zset, score, member) else call('ZREM', zset, member) end
end

local function file_in_queue(job, name, change)
  local rank = (job.kind == ROBOTS and 4000 or 0) + (job.admitted and 2000 or 0) + priority_of(job)
  file(change, QUEUES .. name, -rank, struct.pack('>I6', job.arrival) .. job.id)
end

-- Files a job in every index that its state calls for.
local function index(job, change)
  local name = host_of(job.url)
  local host, state = host_named(name), job.state
  host.jobs = host.jobs and host.jobs + change
  if is_droppable(job) then crawl.droppable = crawl.droppable + change end
  if state == QUEUED then
    file_in_queue(job, name, change)
    if job.merit >= SEED_MERIT and not job.admitted then
      file(change, key('unplaced seeds'), job.arrival, job.id)
    end
  elseif state == LEASED then
    file(change, key('leases:', job.worker), 0, job.id)
    local count = job.held and 'pages_held' or 'in_flight'
    host[count], crawl.leased = host[count] + change, crawl.leased + change
    local twin = not job.held and twin_of(name)
    if twin then twin.in_flight = math.max(0, twin.in_flight + change) end
  elseif state == LATER then
    file(change, key(job.admitted and 'retries' or 'aside'), job.due, job.id)
  elseif state == SHELVED then
    file(change, key('shelved'), 0, host.site .. ' ' .. job.id)
    if job.cause then call('HINCRBY', key('shelved by'), job.cause, change) end
  elseif job.depth <= limits.max_depth or change < 0 then
    file(change, key('detoured'), 0, name .. ' ' .. (job.parent or NO_PARENT) .. job.id)
  end
  if job.kind == FETCH then
    local count = state == TOO_DEEP and 'too_deep' or state == SHELVED and 'shelved' or 'queued'
    crawl[count] = crawl[count] + change
    if job.admitted and state ~= LEASED then
      file(change, key('admitted'), 0, name .. ' ' .. job.id)
    end
  elseif job.kind ~= ROBOTS then
    file(change, key('owned:', job.id:sub(9)), job.kind, job.id)
    crawl.owned = crawl.owned + change
    if job.kind == PROBE then crawl.probes = crawl.probes + change end
  end
end

local function change_job(job, changes)
  index(job, -1)
  for field, value in pairs(changes) do job[field] = value end
  if job.state ~= LEASED then job.worker, job.held = false, false end
  index(job, 1)
  save_job(job)
end

local function unshelve(site)
  for _, id in ipairs(in_group(key('shelved'), site)) do
    change_job(load_job(id), { state = QUEUED })
  end
end

-- For a queued job whose priority has changed, but that is no more a seed than it was.
local function rank_again(job)
  local name = host_of(job.url)
  host_named(name)
  file_in_queue(job, name, 1)
  save_job(job)
end

local function create_job(job)
  job.arrival, crawl.arrivals = crawl.arrivals, crawl.arrivals + 1
  job.sightings, job.attempts, job.redirects, job.deaths = 1, 0, 0, job.deaths or 0
  index(job, 1)
  save_job(job)
end

local function remove_job(job)
  index(job, -1)
  call('HDEL', JOBS, job.id)
  call('HDEL', EVIDENCE, job.id)
end

-- A job that counts against no limit. False if it is there already.
local function add_uncounted(id, kind, url, subject, site)
  if call('HEXISTS', key('jobs'), id) == 1 then return false end
  host_named(host_of(url), site)
  create_job({
    id = id, kind = kind, state = QUEUED, admitted = true, url = url, subject = subject,
    merit = MERITS[kind] or SEED_MERIT, support = 0, depth = 0, detour = 0,
    deaths = tonumber(call('HGET', key('probe deaths'), id:sub(1, 8))) or 0,
  })
  return true
end

local function my_lease(id)
  local job = load_job(id)
  return job and job.worker == me and job or nil
end
