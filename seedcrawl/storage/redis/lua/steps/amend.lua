-- Retrying and forgetting, while no worker runs, or by a live one. Sending it twice changes nothing more.
dismiss_the_dead()
if not args.live and call('ZCARD', key('workers')) > 0 then return reply('busy') end

local function count(tally, change)
  local pages = tonumber(call('HGET', key('figures'), tally)) or 0
  call('HSET', key('figures'), tally, math.max(0, pages + change))
end

local function take_from_site(name, field, amount)
  count_for_site(name, field, -math.min(amount, site_named(name)[field]))
end

local function drop(job)
  remove_job(job)
  if job.kind == FETCH and job.admitted then spend(host_of(job.url), -1, -1) end
  if job.kind == ROBOTS then
    local held = host_named(host_of(job.subject))
    held.robots_wanted = held.robots_wanted - 1
  end
end

local function unfinish(page)
  local set, number = seen_place(page.id)
  if call('SREM', set, number, number + 1) == 0 then return end
  crawl.finished, crawl.spent = crawl.finished - 1, math.max(0, crawl.spent - page.counted)
  count(page.tally, -1)
  take_from_site(page.site, 'spent', page.counted)
  if page.worth then take_from_site(page.site, page.worth, 1) end
  remove_original(page.id, page.bands)
  take_aside(page.id)
end

for _, page in ipairs(args.unfinished) do unfinish(page) end
for _, id in ipairs(args.dropped) do
  local job = load_job(id)
  if job then drop(job) end
end
for _, row in ipairs(args.again) do
  local job = load_job(row[1])
  if not job then
    add_links({ row })
  elseif job.state ~= TOO_DEEP then
    change_job(job, { state = QUEUED, attempts = 0, redirects = 0, deaths = 0, source = false })
  end
end
-- In a last round, a URL keeps the place in the limits that it has just given back.
for _, row in ipairs(args.live and args.again or {}) do
  local job = load_job(row[1])
  if job and job.state == QUEUED and not job.admitted then admit_if_there_is_room(job) end
end
for _, page in ipairs(args.promoted) do
  if outcome_of(page.id) ~= nil and add_original(page.id, page.bands, page.sample) then
    count(page.earlier_tally, -1)
    count(page.tally, 1)
  end
end
for _, lead in ipairs(args.parents) do
  local job = load_job(lead[1])
  if job then change_job(job, { parent = lead[2], source = false }) end
end
for _, lead in ipairs(args.evidence) do call('HSET', key('evidence'), lead[1], lead[2]) end
for _, seed in ipairs(args.seeds) do
  call('SREM', key('seed ids'), seed[1])
  call('LREM', key('seeds'), 0, seed[2])
end
-- A host with strikes has asked for its wait. Any other still gets its delay.
for _, name in ipairs(args.forgiven) do
  local host = host_named(name)
  host.failures = 0
  if host.strikes == 0 then
    local delay = math.max(crawl.delay, host.delay or 0, host.crawl_delay)
    host.ready_at = math.min(host.ready_at, now + delay)
  end
end
return reply('done')
