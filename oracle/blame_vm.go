package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

const (
	pageHeaderSize   = 24
	heapPagesPerByte = 4 // two bits each: all-visible, then all-frozen

	bitsOfChangedPages   = "bits-of-changed-pages"
	bitsLostFromImage    = "bits-lost-from-page-image"
	bitsOfTruncatedPages = "bits-of-truncated-pages"
	bitsOfUntouchedPages = "bits-of-untouched-pages"
	bitsNotSet           = "bits-not-set"
)

// HeapPagesPerVMPage returns how many heap pages one page of a visibility map covers.
func HeapPagesPerVMPage(blockSize int) uint32 {
	return uint32(blockSize-pageHeaderSize) * heapPagesPerByte
}

// wrongBits are the heap pages whose bits differ between two copies of a VM page.
type wrongBits struct{ set, clear []uint32 }

func differingBits(got, want pagecmp.Page, vmBlock uint32) (bits wrongBits) {
	first := vmBlock * HeapPagesPerVMPage(len(got))
	for i := pageHeaderSize; i < len(got); i++ {
		for slot := 0; got[i] != want[i] && slot < heapPagesPerByte; slot++ {
			g, w := got[i]>>(2*slot)&3, want[i]>>(2*slot)&3
			page := first + uint32((i-pageHeaderSize)*heapPagesPerByte+slot)
			if g&^w != 0 {
				bits.set = append(bits.set, page)
			}
			if w&^g != 0 {
				bits.clear = append(bits.clear, page)
			}
		}
	}
	return bits
}

func decodeVM(bits wrongBits) string {
	var parts []string
	if bits.set != nil {
		parts = append(parts, "VM bits for heap pages "+spans(bits.set)+" set, should be clear")
	}
	if bits.clear != nil {
		parts = append(parts, "VM bits for heap pages "+spans(bits.clear)+" clear, should be set")
	}
	if parts == nil {
		return "the page header differs, and no bit does"
	}
	return strings.Join(parts, "; ")
}

// spans writes ascending numbers as "3 to 9, 12", cutting a long list short.
func spans(numbers []uint32) string {
	var parts []string
	for i := 0; i < len(numbers); {
		if len(parts) == 6 {
			return strings.Join(parts, ", ") + fmt.Sprintf(" and %d more", len(numbers)-i)
		}
		j := i
		for j+1 < len(numbers) && numbers[j+1] == numbers[j]+1 {
			j++
		}
		parts = append(parts, fmt.Sprint(numbers[i]))
		if j > i {
			parts[len(parts)-1] += fmt.Sprint(" to ", numbers[j])
		}
		i = j + 1
	}
	return strings.Join(parts, ", ")
}

// requireImageWAL fails if a VM page looks emptied by its image, no later record
// explains its bits, and the WAL that would show the image is gone.
func (f *file) requireImageWAL(faults []fault, held, want pagecmp.Page) error {
	unexplained := slices.ContainsFunc(faults, func(x fault) bool {
		return x.signature.Fault == bitsOfUntouchedPages || x.signature.Fault == bitsNotSet
	})
	looksEmptied := held.LSN() == want.LSN() && (held[pageHeaderSize:].IsZero() || want[pageHeaderSize:].IsZero())
	if f.Moved && !f.Replayed && unexplained && looksEmptied && held.LSN() <= f.allWAL().from {
		return fmt.Errorf("%w: the page was last written at %s", pgformat.ErrMissingWAL, held.LSN())
	}
	return nil
}

// blameVM explains a VM page that no record named, bit by bit: each wrong bit
// must be accounted for by something that WAL says of its heap page.
func (f *file) blameVM(block uint32, held, want pagecmp.Page, since Backup, unnamed string) (faults []fault) {
	add := func(name, summary string, evidence ...string) {
		if !slices.ContainsFunc(faults, func(x fault) bool { return x.signature.Fault == name }) {
			faults = append(faults, f.fault(model.StageWAL, name, summary, append(evidence, unnamed)...))
		}
	}
	bits := differingBits(held, want, f.absolute(block))
	from, to := since.Start, f.last().Start
	for _, page := range bits.set {
		i := slices.IndexFunc(f.wal.cuts, func(c cut) bool { return c.fork == pagecmp.VM && c.length <= page && c.LSN >= from })
		changed, wasChanged := f.wal.lastNamed(pgformat.BlockRef{Locator: f.Rel.Locator, Fork: pagecmp.Main, Block: page}, from, to, pgformat.Record.ClearsBits)
		switch {
		case wasChanged && (i < 0 || changed.LSN < f.wal.cuts[i].LSN):
			add(bitsOfChangedPages, "keeps bits that were cleared when their heap pages changed",
				fmt.Sprintf("heap page %d was changed by %s, which cleared its bits", page, f.describe(changed)))
		case i >= 0:
			add(bitsOfTruncatedPages, "keeps bits for heap pages that were truncated away",
				fmt.Sprintf("heap page %d was removed by %s, which cleared its bits", page, f.describe(f.wal.cuts[i].Record)))
		default:
			add(bitsOfUntouchedPages, "has bits set for heap pages that WAL does not show changing", fmt.Sprintf("no record changed heap page %d", page))
		}
	}
	if bits.clear != nil {
		add(bitsNotSet, "lacks bits that were set without any WAL record naming the page")
	}
	// A page of zeros gets its header when it is first read, and a truncation then dirties it.
	if i := slices.IndexFunc(f.wal.cuts, func(c cut) bool { return c.fork == pagecmp.VM && c.length > 0 && c.LSN >= from }); i >= 0 && held.IsZero() && faults == nil {
		add("initialised-by-truncation", "has zeros for an empty page that a truncation wrote out",
			"the page was edited by "+f.describe(f.wal.cuts[i].Record))
		return faults
	}
	// Clearing a bit changes the checksum and nothing else of the header.
	if !slices.Equal(held[:8], want[:8]) && !f.Moved || !slices.Equal(held[10:pageHeaderSize], want[10:pageHeaderSize]) || faults == nil {
		add("header", "has a page header that changed without any WAL record naming the page")
	}
	return faults
}
