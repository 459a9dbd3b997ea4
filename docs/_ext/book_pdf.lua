-- Pandoc's filter for the PDF: it turns what book_pdf.py marked into calls of book_pdf.typ.

local function quoted(text)
  return '"' .. text:gsub('[\\"]', "\\%0"):gsub("\n", " ") .. '"'
end

local function called(element, Raw)
  local name, arguments = element.attributes.call, {}
  if not name then
    return element.content
  end
  for word in (element.attributes.with or ""):gmatch("%S+") do
    table.insert(arguments, quoted(word))
  end
  element.content:insert(1, Raw("typst", "#" .. name .. "(" .. table.concat(arguments, ", ") .. ")["))
  element.content:insert(Raw("typst", "];"))
  return element.content
end

function Div(div)
  return called(div, pandoc.RawBlock)
end

function Span(span)
  span.content:insert(1, pandoc.RawInline("typst", '#"";')) -- or "4. Title" would begin a list
  return called(span, pandoc.RawInline)
end

-- Curl quotation marks and apostrophes, but leave the prime of s' alone.
function Str(word)
  local text = word.text:gsub("(%w)'(%a)", "%1’%2"):gsub("(%a%as)'", "%1’")
  return pandoc.Str((text:gsub('^(%(?)"(%w)', "%1“%2"):gsub('(.)"', "%1”")))
end

function Image(image)
  local alt = quoted(pandoc.utils.stringify(image.caption))
  local arguments = table.concat({ quoted(image.src), image.attributes.width, alt }, ", ")
  return pandoc.RawInline("typst", "#picture(" .. arguments .. ");")
end
