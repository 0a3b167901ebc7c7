package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
)

// The chart's layout, in pixels. Its scale is logarithmic, so it has dots and not bars.
const (
	chartWidth   = 760
	chartLeft    = 130
	chartTop     = 70
	decadeWidth  = 98
	chartDecades = 6
	rowHeight    = 36

	berthColour, allColour, sampledColour, inkColour = "#0b6bcb", "#c2570c", "#8c959f", "#24292f"
)

func drawChart(path string, measured []rates) error {
	var svg bytes.Buffer
	x := func(rate float64) float64 { return chartLeft + decadeWidth*math.Log10(rate) }
	text := func(x float64, y int, anchor, colour, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4, anchor, colour, words)
	}
	dot := func(x float64, y int, colour string) {
		fmt.Fprintf(&svg, `<circle cx="%.0f" cy="%d" r="6" fill="%s"/>`+"\n", x, y, colour)
	}
	line := func(x1 float64, y1 int, x2 float64, y2 int, colour string) {
		fmt.Fprintf(&svg, `<line x1="%.0f" y1="%d" x2="%.0f" y2="%d" stroke="%s"/>`+"\n", x1, y1, x2, y2, colour)
	}

	bottom := chartTop + rowHeight*len(measured)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
`, chartWidth, bottom+36)
	text(16, 20, "start", inkColour, "Decisions a second, on a logarithmic scale")
	for i, key := range [][2]string{{allColour, "kube-scheduler, all nodes"}, {sampledColour, "kube-scheduler, sampling"}, {berthColour, "Berth, all nodes"}} {
		dot(float64(chartLeft+210*i), 48, key[0])
		text(float64(chartLeft+210*i+12), 48, "start", inkColour, key[1])
	}
	for decade := range chartDecades + 1 {
		rate := math.Pow10(decade)
		line(x(rate), chartTop, x(rate), bottom, "#eaeef2")
		text(x(rate), bottom+16, "middle", inkColour, short(rate))
	}
	for i, r := range measured {
		y := chartTop + rowHeight*i + rowHeight/2
		text(chartLeft-14, y, "end", inkColour, r.scenario)
		line(x(r.all), y, x(r.berth), y, sampledColour)
		dot(x(r.sampled), y, sampledColour)
		dot(x(r.all), y, allColour)
		dot(x(r.berth), y, berthColour)
		text(x(r.berth)+11, y, "start", berthColour, short(r.berth/r.all)+"×")
	}
	svg.WriteString("</svg>\n")
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
