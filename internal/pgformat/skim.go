package pgformat

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A Header is what every WAL record says of itself, whatever its resource manager.
type Header struct {
	LSN    pagecmp.LSN
	Kind   RecordKind
	Blocks []BlockHeader // valid only until the next record
}

// A RecordKind is a record's type in numbers, which need no program to name them.
type RecordKind struct{ Resource, Info uint8 }

// A BlockHeader is one of a record's block references.
type BlockHeader struct {
	BlockRef
	ID       uint8
	HasImage bool
	WillInit bool // replay starts the page afresh
}

// The layout of a record, from xlogrecord.h.
const (
	recordHeader   = 24
	recordAlign    = 8
	longestHeaders = 1024 // 33 block references, and the headers of the main data
	lastBlockID    = 32
	switchInfo     = 0x40

	blockForkMask = 0x0f
	blockHasImage = 0x10
	blockWillInit = 0x40
	blockSameRel  = 0x80

	imageHasHole    = 0x01
	imageCompressed = 0x04 | 0x08 | 0x10
)

// Skim calls each for the records that start in [from, to) along the history. From must be
// the start of a record. It is many times quicker than Scan, but checks no checksum, so it may not decide whether a case fails.
func (w WAL) Skim(from, to pagecmp.LSN, each func(Header)) error {
	for _, t := range w.History {
		if start, end := max(from, t.Begin), w.beforeHeader(min(to, t.End)); start < end {
			s := skimmer{wal: w, timeline: t.ID, at: start, end: end}
			if err := s.run(each); err != nil {
				return fmt.Errorf("skimming WAL at %s: %w", s.at, err)
			}
		}
	}
	return nil
}

// A skimmer reads along one timeline, a few pages at a time.
type skimmer struct {
	wal      WAL
	timeline uint32
	at, end  pagecmp.LSN
	pageSize pagecmp.LSN
	loaded   []byte
	loadedAt pagecmp.LSN
}

func (s *skimmer) run(each func(Header)) (err error) {
	if s.pageSize, err = s.wal.pageSize(s.timeline, s.at); err != nil {
		return err
	}
	var record []byte
	var header Header
	for s.skipPageHeader(); s.at < s.end; s.skipPageHeader() {
		header.LSN = s.at
		if record, err = s.read(record[:0], recordHeader); err != nil {
			return err
		}
		length := int(binary.NativeEndian.Uint32(record))
		if length < recordHeader {
			return ErrMalformed
		}
		if record, err = s.read(record, min(length, longestHeaders)-recordHeader); err != nil {
			return err
		}
		header.Kind = RecordKind{record[xlResource], record[xlInfo] & 0xf0}
		header.Blocks = appendBlockHeaders(header.Blocks[:0], record[recordHeader:], length-recordHeader)
		each(header)
		s.skip(length - len(record))
		s.at += -s.at % recordAlign
		if header.Kind == (RecordKind{0, switchInfo}) {
			s.at = s.wal.segmentStart(s.at-1) + pagecmp.LSN(s.wal.SegmentSize)
		}
	}
	return nil
}

func (s *skimmer) skipPageHeader() {
	if s.at == s.wal.segmentStart(s.at) {
		s.at += longPageHeader
	} else if s.at%s.pageSize == 0 {
		s.at += shortPageHeader
	}
}

// advance passes up to n bytes of a record that lie on one page, and returns how many those were.
func (s *skimmer) advance(n int) int {
	s.skipPageHeader()
	n = min(n, int(s.pageSize-s.at%s.pageSize))
	s.at += pagecmp.LSN(n)
	return n
}

func (s *skimmer) skip(n int) {
	for n > 0 {
		n -= s.advance(n)
	}
}

// read appends the next n bytes of a record.
func (s *skimmer) read(record []byte, n int) (_ []byte, err error) {
	const pagesPerRead = 16
	for n > 0 {
		part := s.advance(n)
		from := s.at - pagecmp.LSN(part)
		if s.at > s.loadedAt+pagecmp.LSN(len(s.loaded)) {
			// A segment that is still being written may end with the page that holds the end.
			s.loadedAt = from - from%s.pageSize
			upTo := min(s.loadedAt+pagesPerRead*s.pageSize, s.wal.segmentStart(from)+pagecmp.LSN(s.wal.SegmentSize), max(s.end, s.at))
			if s.loaded, err = s.wal.ReadRaw(s.timeline, s.loadedAt, upTo); err != nil {
				return nil, err
			}
		}
		record, n = append(record, s.loaded[from-s.loadedAt:s.at-s.loadedAt]...), n-part
	}
	return record, nil
}

// appendBlockHeaders reads the headers that come after a record's own. They end where
// what is left of the record is only the data that they describe.
func appendBlockHeaders(blocks []BlockHeader, data []byte, left int) []BlockHeader {
	order, forks := binary.NativeEndian, []pagecmp.Fork{pagecmp.Main, pagecmp.FSM, pagecmp.VM, pagecmp.Init}
	take := func(n int) []byte {
		if len(data) < n {
			data = slices.Concat(data, make([]byte, n)) // only in a damaged record
		}
		taken := data[:n]
		data, left = data[n:], left-n
		return taken
	}
	var rel pagecmp.Locator
	for left > 0 && len(data) > 0 && data[0] <= lastBlockID {
		fixed := take(4)
		block := BlockHeader{ID: fixed[0], HasImage: fixed[1]&blockHasImage != 0, WillInit: fixed[1]&blockWillInit != 0}
		left -= int(order.Uint16(fixed[2:]))
		if block.HasImage {
			image := take(5)
			left -= int(order.Uint16(image))
			if image[4]&imageHasHole != 0 && image[4]&imageCompressed != 0 {
				take(2)
			}
		}
		if fixed[1]&blockSameRel == 0 {
			rel = pagecmp.Locator{Tablespace: order.Uint32(take(4)), Database: order.Uint32(take(4)), Number: order.Uint32(take(4))}
		}
		block.BlockRef = BlockRef{rel, forks[int(fixed[1]&blockForkMask)%len(forks)], order.Uint32(take(4))}
		blocks = append(blocks, block)
	}
	return blocks
}
