package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

var errMissingObject = errors.New("the server left out an object")

// rawObject is a commit, tag, tree or blob. Its data never changes, so checkouts share it.
type rawObject struct {
	kind plumbing.ObjectType
	data []byte
}

func (o rawObject) encoded() *plumbing.MemoryObject {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(o.kind)
	_, _ = encoded.Write(o.data) // Writing to memory cannot fail.
	return encoded
}

// objects is a store in which each key is computed from the content, and never taken from a server.
type objects map[Hash]rawObject

func (s objects) add(object rawObject) Hash {
	hash := plumbing.ComputeHash(object.kind, object.data)
	if _, known := s[hash]; !known {
		s[hash] = object
	}
	return hash
}

func (s objects) bytes() (total int) {
	for _, object := range s {
		total += len(object.data)
	}
	return total
}

func (s objects) commits() (count int) {
	for _, object := range s {
		if object.kind == plumbing.CommitObject {
			count++
		}
	}
	return count
}

// unpack adds a pack's objects. Unlike go-git's parser, it checks each size before it allocates.
func (s objects) unpack(pack io.Reader) error {
	u := unpacker{store: s, scanner: packfile.NewScanner(pack), room: maxTreeBytes, at: map[int64]Hash{}, waiting: map[base][]delta{}}
	err := u.readAll()
	if err != nil && !errors.Is(err, ErrTooLarge) {
		return fmt.Errorf("receive the commit: %w", err)
	}
	return err
}

type unpacker struct {
	store   objects
	scanner *packfile.Scanner
	room    uint64
	at      map[int64]Hash   // The objects that are whole, by their offset in the pack.
	waiting map[base][]delta // The deltas whose base is still to come.
}

// base names what a delta applies to: by offset, or else by hash.
type base struct {
	offset int64
	hash   Hash
}

type delta struct {
	offset int64
	data   []byte
}

func (u *unpacker) readAll() error {
	_, count, err := u.scanner.Header()
	if err != nil {
		return err
	}
	if count > 2*maxTreeEntries {
		return ErrTooLarge
	}
	for range count {
		if err := u.readOne(); err != nil {
			return err
		}
	}
	if len(u.waiting) > 0 {
		return errMissingObject
	}
	_, err = u.scanner.Checksum()
	return err
}

func (u *unpacker) readOne() error {
	header, err := u.scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	if err := u.reserve(uint64(header.Length)); err != nil {
		return err
	}
	data := bytes.NewBuffer(make([]byte, 0, header.Length))
	// Without ReadFrom, which would grow the buffer past the object's size.
	if _, _, err := u.scanner.NextObject(struct{ io.Writer }{data}); err != nil {
		return err
	}
	if !header.Type.IsDelta() {
		return u.addWhole(header.Offset, rawObject{header.Type, data.Bytes()})
	}
	change, hash := delta{header.Offset, data.Bytes()}, header.Reference
	if header.Type == plumbing.OFSDeltaObject {
		hash = u.at[header.OffsetReference]
	}
	if original, ok := u.store[hash]; ok {
		return u.apply(change, original)
	}
	needs := base{header.OffsetReference, header.Reference}
	u.waiting[needs] = append(u.waiting[needs], change)
	return nil
}

// addWhole stores a whole object, and then applies the deltas that were waiting for that object as their base.
func (u *unpacker) addWhole(offset int64, object rawObject) error {
	u.at[offset] = u.store.add(object)
	for _, name := range []base{{offset: offset}, {hash: u.at[offset]}} {
		changes := u.waiting[name]
		delete(u.waiting, name)
		for _, change := range changes {
			if err := u.apply(change, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *unpacker) apply(change delta, original rawObject) error {
	// A delta starts with the sizes of its base and of its result.
	_, skip := binary.Uvarint(change.data)
	size, read := binary.Uvarint(change.data[max(skip, 0):])
	if skip <= 0 || read <= 0 {
		return packfile.ErrInvalidDelta
	}
	u.room += uint64(len(change.data)) // The result takes the delta's place.
	if err := u.reserve(size); err != nil {
		return err
	}
	data, err := packfile.PatchDelta(original.data, change.data)
	if err != nil {
		return err
	}
	return u.addWhole(change.offset, rawObject{original.kind, data})
}

func (u *unpacker) reserve(size uint64) error {
	if size > u.room {
		return ErrTooLarge
	}
	u.room -= size
	return nil
}
