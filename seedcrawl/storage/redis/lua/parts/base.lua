-- Arguments, replies and records are MessagePack. Ids are 8 bytes.
local prefix, me, args = ARGV[1], ARGV[2], cmsgpack.unpack(ARGV[3])
local call = redis.call

local function key(name, part)
  return prefix .. name .. (part or '')
end

local crawl = call('GET', key('crawl'))
if not crawl then return redis.error_reply('NOCRAWL') end
-- A full Redis refuses only a script's first write. So no step is ever half done.
call('SET', key('touched'), now)
crawl = cmsgpack.unpack(crawl)
-- The record of 0.1.0 lacks these.
crawl.droppable, crawl.put_aside = crawl.droppable or 0, crawl.put_aside or 0
local limits = crawl.limits
local parked_after = now + limits.max_wait

-- Records are stored as arrays, since names would take as much room as the values.
local function records(hash, fields)
  local function load(field)
    local packed = call('HGET', hash, field)
    if not packed then return nil end
    local values, record = cmsgpack.unpack(packed), {}
    for index, name in ipairs(fields) do record[name] = values[index] end
    return record
  end
  local function save(field, record)
    local values = {}
    for index, name in ipairs(fields) do values[index] = record[name] or false end
    call('HSET', hash, field, cmsgpack.pack(values))
  end
  return load, save
end

local function first(zset)
  local found = call('ZRANGE', zset, 0, 0, 'WITHSCORES')
  return found[1], tonumber(found[2])
end

-- Some sorted sets have members of the form "<group> <rest>", all with one score.
local function in_group(zset, group, most)
  local start = group .. ' '
  local found = call('ZRANGEBYLEX', zset, '[' .. start, '(' .. group .. '!', 'LIMIT', 0, most or -1)
  for index, member in ipairs(found) do found[index] = member:sub(#start + 1) end
  return found
end

-- Lua passes only a few thousand arguments at once.
local function in_parts(values, use)
  for start = 1, #values, 2000 do use(unpack(values, start, math.min(#values, start + 1999))) end
end

local function host_of(url)
  return url:match('^%a+://([^/:[]*[^/:[.])') or url:match('^%a+://(%b[])') or ''
end

local FETCH, PROBE, ROBOTS, SUBREQUEST, REVISIT, ASSET = 0, 1, 2, 3, 4, 5
local QUEUED, LEASED, LATER, TOO_DEEP, SHELVED = 0, 1, 2, 3, 5
local SEED_MERIT, MERITS = 1000, { [SUBREQUEST] = 1500, [REVISIT] = 1200, [ASSET] = 1150 }
local ADMITTED_RANK, SUBREQUEST_RANK, ROBOTS_RANK = 1900, 3400, 6000
