// A drawing, as `printing.as_data` gives it.

#let data = json(bytes(sys.inputs.data))

#let label(mark) = {
  let reach = 1000mm  // wider than any line, so that none is broken
  let (share, side) = (start: (0, left), middle: (0.5, center), end: (1, right)).at(mark.anchor)
  let words = text(
    size: mark.size_mm * 1mm,
    fill: rgb(mark.colour),
    weight: if mark.bold { "bold" } else { "regular" },
    top-edge: "baseline",
    mark.text,
  )
  let line = place(dx: -share * reach, block(width: reach, align(side, words)))
  place(
    top + left,
    dx: mark.at.at(0) * 1mm,
    dy: mark.at.at(1) * 1mm,
    if mark.upright { line } else { rotate(-90deg, origin: top + left, box(line)) },
  )
}

#let drawing(given) = {
  let (width, height) = given.size_mm.map(side => side * 1mm)
  block(width: width, height: height, breakable: false, {
    place(top + left, image(bytes(given.shapes), width: width, height: height, alt: given.title))
    given.texts.map(label).join()
  })
}
