-- Sightings of URLs. See Link in core/jobs.py for how they make a priority.
local function is_better_way(link, job)
  if link.state ~= job.state then return link.state < job.state end
  if link.detour ~= job.detour then return link.detour < job.detour end
  return link.depth < job.depth
end

local function sight_again(job, link)
  local only_ranks = job.state == QUEUED and link.merit < SEED_MERIT and (link.source or not job.source)
  if not only_ranks then index(job, -1) end
  if job.source and (not link.source or is_better_way(link, job)) then job.source = link.source end
  local is_weighed = link.evidence and job.merit < SEED_MERIT
  job.merit = is_weighed and link.merit or math.max(job.merit, link.merit)
  job.support, job.sightings = link.evidence and 0 or job.support + link.support, job.sightings + 1
  if job.state ~= SHELVED or (job.from_barren and not link.from_barren) then
    job.state = math.min(job.state, link.state)
  end
  if link.depth < job.depth then
    job.depth, job.seed, job.parent = link.depth, link.seed, link.parent
  end
  job.detour, job.from_barren = math.min(job.detour, link.detour), job.from_barren and link.from_barren
  if only_ranks then return rank_again(job) end
  index(job, 1)
  save_job(job)
end

local function add_links(rows)
  local seeded, evidence = false, {}
  for _, v in ipairs(rows) do
    local link = {
      id = v[1], site = v[2], url = v[3], merit = v[4], support = v[5], depth = v[6], seed = v[7],
      parent = v[8], detour = v[9], from_barren = v[10], evidence = v[11], source = v[12], kind = FETCH,
      state = is_too_far(v[6], v[9]) and TOO_DEEP or QUEUED,
    }
    local job = load_job(link.id)
    local is_new = not job and outcome_of(link.id) == nil
    local is_waiting = job and job.state ~= LEASED and job.state ~= LATER
    if is_new then
      host_named(host_of(link.url), link.site)
      create_job(link)
    elseif is_waiting then
      sight_again(job, link)
    end
    if link.evidence and (is_new or is_waiting) then
      evidence[#evidence + 1], evidence[#evidence + 2] = link.id, link.evidence
    end
    if link.merit >= SEED_MERIT then
      seeded = true
      if site_named(link.site).seeds == 0 then count_for_site(link.site, 'seeds', 1) end
    end
  end
  in_parts(evidence, function(...) call('HSET', EVIDENCE, ...) end)
  if seeded then admit_seeds() end
  trim(#rows)
end

-- Every worker copies the list, so that its collection knows each page's seed.
local function add_seeds(seeds)
  local rows = {}
  for _, seed in ipairs(seeds) do
    if call('SADD', key('seed ids'), seed.link[1]) == 1 then
      call('RPUSH', key('seeds'), seed.record)
      rows[#rows + 1] = seed.link
    end
  end
  add_links(rows)
end
