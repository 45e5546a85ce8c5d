package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// Past these, a report counts rather than shows; finding.json has the rest.
const (
	detailedBlocks   = 3
	detailedSymptoms = 6
	stepWidth        = 80
)

// Finding writes the failure report for a finding in case c. It starts with one
// line that says what is wrong, and ends in command.
func Finding(w io.Writer, style Style, f oracle.Finding, c model.Case, command string) error {
	t := &terminal{style: style}
	t.heading(red, cmp.Or(f.Summary, f.Signature.String()))
	if d := f.Damage; d != nil {
		t.field("file", d.Path)
		t.field("relation", relationOf(d))
		t.field("length", lengthOf(d))
	}
	t.field("step", stepOf(f, c))
	t.field("backup", f.Backup)
	t.field("severity", string(f.Severity))
	t.field("signature", f.Signature.String())
	if len(f.Evidence) > 0 {
		t.heading(bold, "Evidence")
		for _, fact := range f.Evidence {
			t.lines("  - ", fact)
		}
	}
	t.symptoms(f.Symptoms)
	if f.Damage != nil && f.Damage.Wrong > 0 {
		t.blocks(f.Damage)
	}
	if command != "" {
		t.heading(bold, "To reproduce")
		t.printf("  %s", command)
	}
	return t.writeTo(w)
}

// lines prints text that may be a log excerpt, with its later lines under the first.
func (t *terminal) lines(prefix, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		t.line(span{faint, prefix}, span{plain, line})
		prefix = pad("", width(prefix))
	}
}

func (t *terminal) symptoms(symptoms []oracle.Symptom) {
	if len(symptoms) == 0 {
		return
	}
	t.heading(bold, count(len(symptoms), "failed check"))
	shown := symptoms[:min(len(symptoms), detailedSymptoms)]
	for _, s := range shown {
		t.printf("  %s", checkOf(s))
		t.lines("    expected  ", s.Want)
		t.lines("    actual    ", s.Got)
	}
	if rest := len(symptoms) - len(shown); rest > 0 {
		t.printf("  and %s more", number(rest))
	}
}

func (t *terminal) blocks(d *oracle.Damage) {
	t.heading(bold, count(d.Wrong, "wrong block"))
	shown := d.Blocks[:min(len(d.Blocks), detailedBlocks)]
	for _, b := range shown {
		t.printf("  %s", join(": ", fmt.Sprintf("block %d, %s", b.Block, supplierOf(b.Supplier)), b.Decoded))
		rows := [][]span{
			{{}, {faint, "expected"}, {faint, "actual"}},
			{{faint, "LSN"}, {plain, b.WantLSN.String()}, {plain, b.GotLSN.String()}},
		}
		for _, r := range b.Ranges {
			rows = append(rows, []span{{faint, bytesOf(r)}, {plain, hexOf(r.Want, r)}, {plain, hexOf(r.Got, r)}})
		}
		t.table("    ", rows)
		if rest := b.AllRanges - len(b.Ranges); rest > 0 {
			t.printf("    and %s", count(rest, "more range"))
		}
	}
	for _, line := range otherBlocks(d, len(shown)) {
		t.printf("  %s", line)
	}
}

// otherBlocks accounts for the wrong blocks after the first few, by supplier.
func otherBlocks(d *oracle.Damage, shown int) []string {
	var suppliers, lines []string
	blocks := map[string][]uint32{}
	for _, b := range d.Blocks[shown:] {
		if blocks[b.Supplier] == nil {
			suppliers = append(suppliers, b.Supplier)
		}
		blocks[b.Supplier] = append(blocks[b.Supplier], b.Block)
	}
	for _, supplier := range suppliers {
		lines = append(lines, fmt.Sprintf("%s %s: %s", count(len(blocks[supplier]), "more block"), supplierOf(supplier), runsOf(blocks[supplier])))
	}
	if rest := d.Wrong - len(d.Blocks); rest > 0 {
		lines = append(lines, count(rest, "more block")+" not listed")
	}
	return lines
}

func relationOf(d *oracle.Damage) string {
	name := join(" ", d.Kind, d.Relation, prefixed("in database ", d.Database))
	return join(", ", name, prefixed("access method ", string(d.AM)), prefixed("fork ", string(d.Fork)))
}

// lengthOf returns "" if the length is right.
func lengthOf(d *oracle.Damage) string {
	if d.GotSize == d.WantSize {
		return ""
	}
	size := func(bytes int64) string {
		if bytes < 0 {
			return "no file"
		}
		return count(int(bytes), "byte")
	}
	return "expected " + size(d.WantSize) + ", actual " + size(d.GotSize)
}

func stepOf(f oracle.Finding, c model.Case) string {
	if f.Step < 0 {
		return "before the first"
	}
	if f.Step >= len(c.Steps) {
		return "the final check, after " + count(len(c.Steps), "step")
	}
	step := c.Steps[f.Step]
	place := fmt.Sprintf("%d of %d", f.Step+1, len(c.Steps))
	if step.Line > 0 {
		place += fmt.Sprintf(", line %d", step.Line)
	}
	return place + ": " + actionOf(step.Action)
}

// actionOf returns a step as a short line.
func actionOf(action model.Action) string {
	return truncate(strings.Join(strings.Fields(printable(corpus.FormatAction(action))), " "), stepWidth)
}

// checkName returns PostgreSQL's name for a check, or plain words. Signatures use shorter ones.
func checkName(check oracle.Check) string {
	names := map[oracle.Check]string{
		oracle.CheckStart:      "starting the server",
		oracle.CheckVisible:    "pg_check_visible",
		oracle.CheckFrozen:     "pg_check_frozen",
		oracle.CheckMapEnd:     "visibility-map bits past the end of the heap",
		oracle.CheckMapLength:  "the length of the visibility map",
		oracle.CheckPageFlag:   "pages' all-visible flags against the visibility map",
		oracle.CheckIndexOnly:  "an index-only scan against a sequential scan",
		oracle.CheckIndexScan:  "an index scan against a sequential scan",
		oracle.CheckIndexOrder: "an ordered index scan against the source's",
		oracle.CheckQuery:      "a query of the case against the source's answer",
		oracle.CheckHeap:       "verify_heapam",
		oracle.CheckBtree:      "bt_index_check",
		oracle.CheckContents:   "comparing the contents",
		oracle.CheckWrite:      "a trial write",
		oracle.CheckReplica:    "the standby's blocks against the primary's",
	}
	return cmp.Or(names[check], string(check))
}

func checkOf(s oracle.Symptom) string {
	check := join(" ", checkName(s.Check), prefixed("on ", s.Relation), prefixed("in database ", s.Database))
	if s.AfterWrites {
		check += ", after writing to the restored tables"
	}
	return check
}

func supplierOf(backup string) string { return cmp.Or(prefixed("from ", backup), "filled with zeros") }

func bytesOf(r pagecmp.Range) string {
	if r.Length == 1 {
		return fmt.Sprintf("byte %d", r.Offset)
	}
	return fmt.Sprintf("bytes %d-%d", r.Offset, r.Offset+r.Length-1)
}

// hexOf marks the hex of a range that is longer than what was kept of it.
func hexOf(hex string, r pagecmp.Range) string {
	if hex != "" && len(hex) < 2*r.Length {
		return hex + "..."
	}
	return hex
}
