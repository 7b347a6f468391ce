-- Sightings of URLs. See Link in frontier/jobs.py for how they make a priority.
local function sight_again(job, link)
  local weighed = link.evidence
  local changes = {
    merit = weighed and job.merit < SEED_MERIT and link.merit or math.max(job.merit, link.merit),
    support = weighed and 0 or job.support + link.support,
    sightings = job.sightings + 1,
    depth = math.min(job.depth, link.depth),
    detour = math.min(job.detour, link.detour),
    from_barren = job.from_barren and link.from_barren,
  }
  local stays_shelved = job.state == SHELVED and (link.from_barren or not job.from_barren)
  changes.state = stays_shelved and SHELVED or math.min(job.state, link.state)
  if link.depth < job.depth then changes.seed, changes.parent = link.seed, link.parent end
  change_job(job, changes)
end

local function add_links(rows)
  local seeded = false
  for _, row in ipairs(rows) do
    local link = { kind = FETCH }
    link.id, link.site, link.url, link.merit, link.support, link.depth, link.seed, link.parent,
      link.detour, link.from_barren, link.evidence = unpack(row, 1, 11)
    link.state = is_too_far(link.depth, link.detour) and TOO_DEEP or QUEUED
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
      call('HSET', key('evidence'), link.id, link.evidence)
    end
    if link.merit >= SEED_MERIT then
      seeded = true
      if site_named(link.site).seeds == 0 then count_for_site(link.site, 'seeds', 1) end
    end
  end
  if seeded then admit_seeds() end
end

-- Every worker copies the list, so that its collection knows each page's seed.
local function add_seed(record, row)
  if call('SADD', key('seed ids'), row[1]) == 1 then
    call('RPUSH', key('seeds'), record)
    add_links({ row })
  end
end
