// The design of the PDF. book_pdf.py says which part of a chapter goes to which function.

#let accent = rgb("#005a8c")
#let faint = luma(90)
#let hairline = 0.4pt + luma(170)

#let page-of(name) = context counter(page).at(label(name)).first()
#let see(name, body) = link(label(name), body)
#let see-page(name, body) = see(name)[#body (p.~#page-of(name))]
#let in-file(path, body) = [#body#footnote[In the book's repository: #raw(path)]]

#let fold(body) = block(
  width: 100%,
  stroke: (left: 1.5pt + luma(190)),
  inset: (left: 10pt, y: 3pt),
  text(0.95em, body),
)
#let fold-title(body) = block(sticky: true, below: 0.7em, text(faint, weight: "bold", body))

#let numbered-result(title) = block(
  width: 100%,
  above: 1.6em,
  below: 0.8em,
  sticky: true,
  fill: accent.lighten(90%),
  stroke: (left: 2.5pt + accent),
  inset: (x: 8pt, y: 6pt),
  title,
)
#let numbered-equation(name, number, formula) = block(width: 100%, breakable: false, grid(
  columns: (1fr, auto),
  column-gutter: 1em,
  align: horizon,
  formula,
  [(#number)#metadata(none)#label(name)],
))

#let with-next(body) = block(width: 100%, sticky: true, body)
#let answer-number(name) = name.split("-").last()
#let see-answer(name, _) = block(above: 0.65em, width: 100%, align(right)[
  #set text(0.9em, style: "italic")
  #see(name)[Answer #answer-number(name), p.~#page-of(name)]#metadata(none)#label(name + "-asked")
])
#let answer(name, body) = {
  let asked = name + "-asked"
  block(sticky: true, above: 1.2em, below: 0.65em)[
    *Answer #answer-number(name)*#metadata(none)#label(name)
    #text(0.9em, style: "italic", see(asked)[to the question on p.~#page-of(asked)])
  ]
  body
}

// A picture's width is in pixels, and two panels fill the line.
#let picture(file, pixels, alt) = align(
  center,
  image(file, width: calc.min(pixels / 920, 1) * 100%, alt: alt),
)
#let explorer(name, body) = block(breakable: false, width: 100%, stroke: hairline, inset: 6pt, {
  body
  block(above: 0.5em, text(0.85em, faint)[
    An explorer: move its controls on the site, or run #raw("widgets." + name + "()").
  ])
})
#let result(body) = {
  set text(0.9em)
  set par(justify: false)
  block(width: 100%, inset: (x: 5pt), body)
}

// Pandoc writes \big( as a call of `scale`, which would thicken the bracket and keep no room for it.
// It gives the bracket as text: the sign itself, or its name.
#let scale(x: 100%, y: 100%, body) = {
  let bars = ("|": "|", "parallel": "‖", "bar.v.double": "‖")
  if body.text in bars { return math.class("normal", math.stretch(bars.at(body.text), size: y)) }
  let is-name = body.text.clusters().len() > 1
  math.stretch(if is-name { eval(body.text, mode: "math").body } else { body }, size: y)
}
#let horizontalrule = line(length: 100%, stroke: hairline)

#let shrunk(body, width, room) = std.scale(room / width * 100%, reflow: true, box(width: width, body))

#let fit-formula(formula) = layout(room => {
  let width = measure(formula).width
  if width > room.width { shrunk(formula, width, room.width) } else { align(center, formula) }
})

// A table that is a little too wide shrinks, and a wider one wraps. Only a long one may break.
#let fit-table(body) = layout(room => {
  let (width, height) = measure(body)
  if room.width < width and width < 1.35 * room.width and height < 150mm {
    return shrunk(body, width, room.width)
  }
  block(width: 100%, breakable: measure(body, width: room.width).height > 70mm, body)
})

#let running-head = context {
  let chapters = query(heading.where(level: 1))
  let begun = chapters.filter(x => x.location().page() <= here().page())
  if begun != () and begun.last().location().page() != here().page() {
    align(center, text(0.9em, faint, style: "italic", begun.last().body))
  }
}

#let title-page(version) = page(numbering: none, header: none, {
  set par(justify: false)
  v(1fr)
  text(34pt, accent, weight: "bold")[amplify_edu]
  block(above: 2em, text(17pt)[
    An executable textbook on advantage amplification \
    and on stability in Bayesian reinforcement learning
  ])
  v(2fr)
  text(faint)[
    Version #version. These pages are the book's notebooks, with the results of their code.
    What a notebook folds away stands beside a gray line, and the answers to a chapter's questions
    are at its end. Code that only draws or checks is left out.
    The exercises are notebooks of their own.
  ]
})

#let book(version, body) = {
  set document(title: "amplify_edu")
  set page("a4", margin: (x: 24mm, y: 25mm), numbering: "1", header: running-head)
  set text(11pt, font: "Libertinus Serif", lang: "en")
  set par(justify: true, leading: 0.62em, spacing: 1em)
  set list(indent: 0.5em)
  set enum(indent: 0.5em)
  show link: set text(accent)

  show heading: set text(accent, hyphenate: false)
  show heading: set par(justify: false)
  show heading: set block(above: 1.6em, below: 0.9em)
  show heading.where(level: 1): set text(24pt)
  show heading.where(level: 1): it => pagebreak(weak: true) + v(12mm) + it

  // A line of 80 characters, a chapter's longest, fits, in a fold too.
  show raw.where(block: true): set text(8.5pt)
  show raw.where(block: true): set par(justify: false)
  show raw.where(block: true): it => block(
    width: 100%,
    inset: (x: 5pt, y: if it.lang == "printed" { 1pt } else { 6pt }),
    fill: if it.lang != "printed" { luma(245) },
    breakable: it.lines.len() > 8,
    sticky: it.lang == "python" and it.lines.len() <= 2, // stays with its output
    it,
  )
  show math.equation.where(block: true): fit-formula
  show quote.where(block: true): it => block(
    width: 100%,
    fill: accent.lighten(93%),
    inset: 8pt,
    breakable: false,
    it.body,
  )

  show figure: it => fit-table(it.body) // Pandoc puts each table in a figure
  show figure: set block(breakable: true)
  set table(stroke: (_, y) => (bottom: hairline), inset: (x: 6pt, y: 4pt))
  set table.hline(stroke: 0.7pt)
  set table.cell(breakable: false)
  show table: set text(9.5pt)
  show table: set par(justify: false)
  show table: set align(left)
  show table.cell.where(y: 0): set text(weight: "bold")

  title-page(version)
  {
    show outline.entry: set text(10pt, black)
    show link: set text(black)
    show outline.entry.where(level: 1): set text(weight: "bold")
    show outline.entry.where(level: 1): set block(above: 1.2em, sticky: true)
    heading(outlined: false)[Contents]
    columns(2, gutter: 8mm, outline(title: none, depth: 2, indent: 1em))
  }
  body
}
