-- Queues those of a page's links that are not known, or by a longer way, if it has any put aside.
local note, rows = take_aside(args.page), {}
for _, row in ipairs(note and args.links or {}) do
  local job = load_job(row[1])
  if not job or row[6] < job.depth or note.detour < job.detour then
    row[4], row[9], row[10] = note.ranks / note.links, note.detour, note.from_barren
    rows[#rows + 1] = row
  end
end
add_links(rows)
return reply(crawl.droppable)
