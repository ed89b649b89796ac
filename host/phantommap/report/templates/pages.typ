// A page for each drawing, of the drawing's own size.

#import "drawing.typ": data, drawing

#set document(title: data.title)
#set text(font: data.fonts)
#for each in data.pages {
  let (width, height) = each.size_mm
  page(width: width * 1mm, height: height * 1mm, margin: 0mm, drawing(each))
}
