package pgformat

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A heap page's two bits in the visibility map.
const allVisible, allFrozen = 1, 2

var recordFlags = regexp.MustCompile(`\bflags: 0x([0-9A-F]{2})`)

// ClearsBits reports whether a record of this type clears VM bits of the heap pages that it names.
func (r Record) ClearsBits() bool { return r.bitsToClear() != 0 }

func (r Record) bitsToClear() uint8 {
	switch r.Type {
	case "Heap/INSERT", "Heap/DELETE", "Heap/UPDATE", "Heap/HOT_UPDATE", "Heap2/MULTI_INSERT":
		return allVisible | allFrozen
	case "Heap/LOCK", "Heap2/LOCK_UPDATED":
		return allFrozen
	}
	return 0
}

// UnflaggedChanges finds the heap pages whose VM bits replay leaves set: a record
// changed the page, and lacks the flag which says that this cleared them. It returns that record for each.
// The records, in any order, must include the relation's truncations.
func UnflaggedChanges(records []Record) map[BlockRef]Record {
	bits, unflagged := map[BlockRef]uint8{}, map[BlockRef]Record{}
	set := func(page BlockRef, to uint8) {
		bits[page] = to
		delete(unflagged, page)
	}
	for _, r := range slices.SortedStableFunc(slices.Values(records), func(a, b Record) int { return cmp.Compare(a.LSN, b.LSN) }) {
		if cut, ok := r.Truncation(); ok && cut.VM {
			for page := range bits {
				if page.Locator == cut.Locator && page.Block >= cut.Length {
					set(page, 0)
				}
			}
		}
		pages := slices.DeleteFunc(slices.Clone(r.Blocks), func(b BlockRef) bool { return b.Fork != pagecmp.Main })
		for i, page := range pages {
			switch {
			case r.Type == "Heap2/VISIBLE" && r.XID == 0:
				set(page, r.flags()&(allVisible|allFrozen))
			case r.Type == "Heap2/VISIBLE":
				// COPY FREEZE sets the bits, and rightly keeps them as it adds more rows.
				set(page, 0)
			case r.Inits && i == 0, r.Type == "XLOG/FPI":
				// The file may have been made again, which takes the bits with it.
				set(page, 0)
			case bits[page]&r.bitsToClear() != 0:
				bits[page] &^= r.bitsToClear()
				if r.flags()&clearedFlag(i, len(pages)) == 0 {
					unflagged[page] = r
				}
			}
		}
	}
	return unflagged
}

// clearedFlag returns the flag for one of a record's heap pages. Only an update has two, and its new one comes first.
func clearedFlag(page, pages int) uint8 {
	const ofOldPage, ofNewPage = 1, 2
	if pages == 2 && page == 0 {
		return ofNewPage
	}
	return ofOldPage
}

func (r Record) flags() uint8 {
	m := recordFlags.FindStringSubmatch(r.Detail)
	if m == nil {
		return 0
	}
	flags, _ := strconv.ParseUint(m[1], 16, 8) // the pattern admits only such numbers
	return uint8(flags)
}
