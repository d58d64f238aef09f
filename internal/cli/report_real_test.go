//go:build real

package cli

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"loadcell/internal/realtest"
	"loadcell/internal/record"
	"loadcell/internal/sim"
)

func TestRealReportsZoomHoverAndSortInChromium(t *testing.T) {
	small := []string{"--input-tokens", "16", "--output-tokens", "4"}
	slow := func(c *sim.Config) { c.StepBase, c.MaxBatch, c.Salt = 20*time.Millisecond, 2, "other" }
	for _, c := range []struct {
		command string
		args    []string
		// panel is a chart of the timeline that has a value at every moment.
		panel, table, shows string
	}{
		{"bench", append([]string{startSim(t), "--concurrency", "2", "--duration", "1s"}, small...), "In flight", "#results", "Latency distributions"},
		{"capacity", append([]string{startSim(t, slow), "--arrival", "constant", "--duration", "1s", "--warmup", "0", "--min-requests", "10",
			"--precision", "50%", "--max-rate", "200", "--budget", "30s", "--slo", "ttft<=200ms"}, small...), "In flight", "#capacity", "Goodput"},
		{"compare", append([]string{startSim(t), startSim(t, slow), "--requests", "8", "--rounds", "3", "--keep-disturbed"}, small...), "In flight", "#matrix", "DIFFERS"},
		{"watch", []string{"--sample-every", "10ms", "--stage", "long=sleep 0.6", "--stage", "short=sleep 0.2"}, "Memory", "#results", "short"},
	} {
		t.Run(c.command, func(t *testing.T) {
			run := newRunPath(t)
			// A busy machine may leave a run inconclusive. It has a report all the same.
			if got := newProgram(t, append([]string{c.command, "--out", run}, c.args...)...).start().wait(); got.status != exitInconclusive {
				got.wantStatus(exitOK)
			}
			page := realtest.OpenPage(t, filepath.Join(run, record.ReportFile))
			wantPhrases(t, realtest.Await[string](page, "document.body.innerText"), c.shows, "Method")
			wantZoomAndHover(t, page, c.panel)
			wantSorting(t, page, c.table)
			wantEachTrialDrawn(page)
			page.Do(chromedp.EmulateViewport(360, 740))
			realtest.Await[bool](page, "innerWidth == 360 && document.documentElement.scrollWidth <= 360")
		})
	}
}

// shownStretch waits until the timeline shows another stretch than it did.
func shownStretch(t *testing.T, page *realtest.Page, was string) (text string, from, to float64) {
	t.Helper()
	text = realtest.Await[string](page, fmt.Sprintf(`(text => text != %q && text)(document.querySelector("output").textContent)`, was))
	if _, err := fmt.Sscanf(text, "%f to %f s", &from, &to); err != nil {
		t.Fatalf("the timeline shows %q: %v", text, err)
	}
	return text, from, to
}

func wantZoomAndHover(t *testing.T, page *realtest.Page, title string) {
	t.Helper()
	place := realtest.Await[int](page, fmt.Sprintf(`[...document.querySelectorAll(".timeline figcaption b")].findIndex(b => b.textContent == %q) + 1`, title))
	panel := fmt.Sprintf(".timeline figure:nth-of-type(%d)", place)
	whole, from, to := shownStretch(t, page, "")
	// The drag is on the first panel and the hover on another, which must have followed.
	page.Drag(".timeline .u-over", 0.2, 0.6)
	zoomed, zoomedFrom, zoomedTo := shownStretch(t, page, whole)
	slack := 0.02 + (to-from)*0.02
	if math.Abs(zoomedFrom-(from+0.2*(to-from))) > slack || math.Abs(zoomedTo-(from+0.6*(to-from))) > slack {
		t.Errorf("dragging from 20%% to 60%% of %s shows %s", whole, zoomed)
	}
	page.Hover(panel+" .u-over", 0.5)
	tip := realtest.Await[string](page, fmt.Sprintf("document.querySelector(%q).textContent", panel+" .tip"))
	if !strings.Contains(tip, ", at ") {
		t.Errorf("hovering shows %q", tip)
	}
	realtest.Await[bool](page, `new Set([...document.querySelector(".timeline").querySelectorAll(".u-cursor-x")].map(e => e.style.transform)).size == 1`)
	page.Click("[data-move=all]")
	if again, _, _ := shownStretch(t, page, zoomed); again != whole {
		t.Errorf("All shows %s, want %s", again, whole)
	}
}

// wantSorting sorts a section's table by its first column of times or rates, up and then down.
func wantSorting(t *testing.T, page *realtest.Page, section string) {
	t.Helper()
	table := section + " table.sortable"
	column := realtest.Await[int](page, fmt.Sprintf(`[...document.querySelector(%q).rows[0].cells].findIndex(th => /median|offered|time/.test(th.textContent)) + 1`, table))
	for _, direction := range []string{"ascending", "descending"} {
		page.Click(fmt.Sprintf("%s th:nth-child(%d) button", table, column))
		cells := realtest.Await[[]string](page, fmt.Sprintf(`(table => table.querySelector("[aria-sort=%s]") && [...table.tBodies[0].rows].map(row => row.cells[%d].textContent))(document.querySelector(%q))`,
			direction, column-1, table))
		var values []float64
		for _, cell := range cells {
			value, err := strconv.ParseFloat(strings.NewReplacer(",", "", "*", "").Replace(strings.Fields(cell)[0]), 64)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, value)
		}
		if direction == "descending" {
			slices.Reverse(values)
		}
		if len(values) < 2 || !slices.IsSorted(values) {
			t.Errorf("%q is not %s", cells, direction)
		}
	}
}

func wantEachTrialDrawn(page *realtest.Page) {
	for i := 1; i < realtest.Await[int](page, `document.querySelectorAll(".view").length`); i++ {
		page.Do(chromedp.Evaluate[chromedp.Void](
			fmt.Sprintf(`{ const s = document.querySelector("select"); s.selectedIndex = %d; s.dispatchEvent(new Event("change")) }`, i)))
		realtest.Await[bool](page, fmt.Sprintf(`document.querySelectorAll(".view")[%d].querySelector("canvas")?.offsetWidth > 0`, i))
	}
}
