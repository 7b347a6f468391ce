-- Returns the next few pages that have links put aside.
local found, pages = call('HSCAN', key('put aside'), args.cursor, 'COUNT', args.count), {}
for at = 1, #found[2], 2 do pages[#pages + 1] = found[2][at] end
return reply({ pages, found[1], crawl.droppable })
