"""Word's own charts, each with its figures in a workbook inside the file, so that a reader can edit and restyle it.

Word and PowerPoint share the XML of a chart, so python-pptx writes it.
"""

import io
from itertools import cycle
from typing import Any
from xml.sax.saxutils import quoteattr

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from lxml import etree
from pptx.chart.chart import Chart as Drawing
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
)
from pptx.oxml import parse_xml
from pptx.util import Pt
from xlsxwriter import Workbook

from designer.formats.charts.figures import COLOURS, Chart

_UNITS_IN_A_PIXEL = 9_525
_INK, _ACCENT, _RULE, _WHITE = map(RGBColor.from_string, ("1F2430", "1F3A5F", "D9DDE3", "FFFFFF"))
_BODY_FONT = "w:style[@w:type='paragraph' and @w:default='1']/w:rPr/w:rFonts/@w:ascii"
_TYPES = {"bar": XL_CHART_TYPE.COLUMN_CLUSTERED, "line": XL_CHART_TYPE.LINE_MARKERS, "pie": XL_CHART_TYPE.PIE}


def chart_run(document: Any, chart: Chart) -> str:
    """Adds the chart to the document's package, and gives the XML of the run that shows it."""
    package = document.part.package
    figures = Part(package.next_partname("/word/embeddings/chart%d.xlsx"), CONTENT_TYPE.SML_SHEET, _workbook(chart))
    name = package.next_partname("/word/charts/chart%d.xml")
    part = Part(name, CONTENT_TYPE.DML_CHART, b"", package)
    root = _chart_xml(chart, next(iter(document.styles.element.xpath(_BODY_FONT)), None))
    root.get_or_add_externalData().rId = part.relate_to(figures, RELATIONSHIP_TYPE.PACKAGE)
    part._blob = etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
    link = document.part.relate_to(part, RELATIONSHIP_TYPE.CHART)

    width, height = (pixels * _UNITS_IN_A_PIXEL for pixels in chart.size)
    section = document.sections[-1]
    if section.page_width:
        width = min(width, section.page_width - (section.left_margin or 0) - (section.right_margin or 0))
    return (
        f'<w:r><w:drawing><wp:inline {nsdecls("wp", "a", "c")}><wp:extent cx="{width}" cy="{height}"/>'
        f'<wp:docPr id="{90_000 + name.idx}" name="Chart {name.idx}" descr={quoteattr(chart.title)}/><a:graphic>'
        f'<a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart"><c:chart r:id="{link}"/>'
        "</a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
    )


def _workbook(chart: Chart) -> bytes:
    """python-pptx's own would turn a label that starts with = into a formula."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        for row, label in enumerate(chart.labels, 1):
            sheet.write_string(row, 0, label.replace("<r>", "< r>"))  # XlsxWriter takes that for markup
        for column, series in enumerate(chart.series, 1):
            sheet.write_string(0, column, series.name.replace("<r>", "< r>"))
            sheet.write_column(1, column, series.values)
    return content.getvalue()


def _chart_xml(chart: Chart, font: str | None) -> Any:
    data = CategoryChartData()
    data.categories = chart.labels
    for series in chart.series:
        # The file holds each as Python writes it, and whatever reads its text would find a count of 10.0.
        values = [int(value) if value is not None and value % 1 == 0 else value for value in series.values]
        data.add_series(series.name, values, series.number_format)
    root: Any = parse_xml(data.xml_bytes(XL_CHART_TYPE.BAR_CLUSTERED if chart.lies_down else _TYPES[chart.type]))
    drawing: Any = Drawing(root, None)
    drawing.font.size, drawing.font.color.rgb = Pt(9), _INK
    drawing.font.name = font
    title = drawing.chart_title.text_frame.paragraphs[0].add_run()
    title.text, title.font.size, title.font.bold, title.font.color.rgb = chart.title, Pt(12), True, _ACCENT
    title.font.name = font
    drawing.has_legend = chart.type == "pie" or len(chart.series) > 1
    if drawing.has_legend:
        drawing.legend.position = XL_LEGEND_POSITION.RIGHT if chart.type == "pie" else XL_LEGEND_POSITION.BOTTOM
        drawing.legend.include_in_layout = False
    (_paint_slices if chart.type == "pie" else _paint_series)(drawing, chart)
    return root


def _paint_slices(drawing: Any, chart: Chart) -> None:
    [series] = drawing.plots[0].series
    for index, colour in zip(range(len(chart.labels)), cycle(COLOURS)):
        _fill(series.points[index].format, colour)
        series.points[index].format.line.color.rgb = _WHITE
    if chart.shows_values:
        series.data_labels.show_percentage, series.data_labels.position = True, XL_LABEL_POSITION.OUTSIDE_END


def _paint_series(drawing: Any, chart: Chart) -> None:
    plot, labels, numbers = drawing.plots[0], drawing.category_axis, drawing.value_axis
    plot.vary_by_categories = False
    labels.reverse_order, labels.tick_label_position = chart.lies_down, XL_TICK_LABEL_POSITION.LOW
    labels.format.line.color.rgb = numbers.major_gridlines.format.line.color.rgb = _RULE
    numbers.format.line.fill.background()
    numbers.minimum_scale, numbers.major_unit = chart.axis.get("min"), chart.axis.get("major_unit")
    for series, colour in zip(plot.series, COLOURS, strict=False):
        if chart.type == "bar":
            plot.gap_width, series.invert_if_negative = 60, False
            _fill(series.format, colour)
            if chart.shows_values:
                series.data_labels.show_value = True
        else:
            series.smooth, series.marker.style, series.marker.size = False, XL_MARKER_STYLE.CIRCLE, 5
            series.format.line.color.rgb, series.format.line.width = RGBColor.from_string(colour), Pt(2)
            _fill(series.marker.format, colour)


def _fill(shape: Any, colour: str) -> None:
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor.from_string(colour)
