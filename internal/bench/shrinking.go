//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/pgincfuzz/pgincfuzz/corpus"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
)

// wideSteps is a length that hardly any case but a wide one has.
const wideSteps = 300

// smallSteps is the length of a case that can go into a report.
const smallSteps = 12

// shrinking shrinks the searches' first few findings of known bugs in wide cases, each with another signature.
func (b *bench) shrinking(ctx context.Context) error {
	const most = 9
	var wide []results.Finding
	for seed := b.seed; seed < b.seed+b.seeds; seed++ {
		s, err := b.search(ctx, b.tool, seed)
		if err != nil {
			return err
		}
		for _, f := range s.Summary.Findings {
			if f.Steps >= wideSteps && f.Known != nil && !slices.ContainsFunc(wide, func(other results.Finding) bool { return other.Signature == f.Signature }) {
				wide = append(wide, f)
			}
		}
	}
	header("Finding in a wide case", "Steps before", "Steps after", "Seconds to 12 steps", "Seconds in all")
	var untilSmall, seconds, steps []float64
	for i, before := range wide[:min(most, len(wide))] {
		out := b.path("shrunk", i) + ".sql"
		if err := os.RemoveAll(out); err != nil {
			return err
		}
		cmd := b.tool.command(ctx, "shrink", before.Case, "--pg", b.release, "--json", "--time", "90s", "--out", out)
		done, watched := make(chan struct{}), make(chan float64)
		go func() { watched <- secondsUntilSmall(out, done) }()
		s, err := summary(cmd, cmd.Run())
		close(done)
		small := <-watched
		if err != nil {
			return err
		}
		for _, after := range s.Findings {
			if after.Case == out {
				untilSmall, seconds, steps = append(untilSmall, small), append(seconds, s.Elapsed), append(steps, float64(after.Steps))
				row(before.KnownName()+" "+before.Signature.String(), strconv.Itoa(before.Steps), strconv.Itoa(after.Steps), fmt.Sprintf("%.1f", small), fmt.Sprintf("%.1f", s.Elapsed))
			}
		}
	}
	row("Median", "", fmt.Sprint(median(steps)), fmt.Sprintf("%.1f", median(untilSmall)), fmt.Sprintf("%.1f", median(seconds)))
	return nil
}

// secondsUntilSmall watches the best case so far. It returns infinity if that never gets small.
func secondsUntilSmall(path string, done <-chan struct{}) float64 {
	started := time.Now()
	for {
		select {
		case <-done:
			return math.Inf(1)
		case <-time.After(200 * time.Millisecond):
		}
		if entries, err := corpus.Load(path); err == nil && len(entries[0].Case.Steps) <= smallSteps {
			return time.Since(started).Seconds()
		}
	}
}
