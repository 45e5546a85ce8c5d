package oracle

import (
	"context"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/filecopy"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A replay is what has been read for one call of Replica.Compare.
type replay struct {
	Replica
	masked      map[string]int
	repeats     []filecopy.Repeat
	haveRepeats bool
	// By database: the files that differ and, once the original has been asked, those of them that no relation uses.
	differing, unused map[uint32][]pagecmp.Locator
}

// blameFileCopy explains a file of a database whose copy was replayed again after
// the template's file had changed.
func (f *replayedFile) blameFileCopy(ctx context.Context) (_ fault, ok bool, _ error) {
	repeats, err := f.replay.findRepeats(ctx)
	if err == nil && repeats != nil {
		err = f.all.readStorage(ctx)
	}
	if err != nil {
		return fault{}, false, err
	}
	rel := f.locator()
	// A template may itself be a copy, so follow the folder back.
	for _, made := range slices.Backward(f.all.storage) {
		if !made.MakesFolder(rel) {
			continue
		}
		for _, repeat := range repeats {
			change, changed := repeat.ChangeTo(rel.Number)
			if changed && repeat.Copy.LSN == made.LSN {
				const summary = "was copied again, during replay, from a template that had changed since"
				return fault{filecopy.Signature(), summary, StalePage, []string{repeat.Evidence(change)}}, true, nil
			}
		}
		rel = templateOf(made, rel)
	}
	return fault{}, false, nil
}

// locator has file number 0 for a file that belongs to no relation.
func (f *replayedFile) locator() pagecmp.Locator {
	if f.Rel != nil {
		return f.Rel.Locator
	}
	folder, _ := databaseOf(f.Path)
	return folder
}

func (r *replay) findRepeats(ctx context.Context) (_ []filecopy.Repeat, err error) {
	if !r.haveRepeats {
		r.haveRepeats = true
		r.repeats, err = filecopy.Find(ctx, r.WAL, r.Repeated, r.To)
	}
	return r.repeats, err
}
