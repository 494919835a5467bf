package initconfig

import (
	"slices"
	"strconv"
	"strings"
)

const typeBits, fileType, linkType = 0o170000, 0o100000, 0o120000

func parseMode(v value) (mode Value[uint32], link bool) {
	text := v.text()
	if !text.Set {
		return mode, false
	}
	written := strings.TrimSpace(text.V)
	digits := strings.TrimPrefix(written, "0o")
	isOctal := digits != "" && strings.Trim(digits, "01234567") == ""
	const advice = `YAML turns an unquoted %06[1]o into %[1]d; `
	switch meant, isDecimal := modeInDecimal(written); {
	case isDecimal && (!isOctal || isImplausibleMode(digits)):
		v.report(Warning, "decimal-mode", v.Pos, "this is read as the mode %04[1]o. "+advice+`write "%06[1]o"`, meant)
		return valueAt(uint32(meant)&0o7777, v.Pos), meant&typeBits == linkType
	case isDecimal:
		v.report(Warning, "decimal-mode", v.Pos,
			"this is read as the octal mode 0%[1]d. "+advice+`if that is the mode you mean, write "%06[1]o"`, meant)
	case !isOctal:
		v.fail(`must be octal digits such as "000644", not %q`, text.V)
		return mode, false
	}
	bits, _ := strconv.ParseUint(digits[max(len(digits)-6, 0):], 8, 32) // checked above
	return valueAt(uint32(bits)&0o7777, v.Pos), bits&typeBits == linkType
}

// isImplausibleMode reports whether an octal mode is implausible: the owner can't read the file, or lacks a permission
// that the group or others have.
func isImplausibleMode(digits string) bool {
	rights := digits[len(digits)-3:]
	owner, group, others := rights[0]-'0', rights[1]-'0', rights[2]-'0'
	return owner&4 == 0 || (group|others)&^owner != 0
}

// modeInDecimal reports whether text is a common mode written in decimal, and returns that mode. The list leaves out
// modes whose decimal form is itself a plausible octal mode: 0777 is 511, 0764 is 500, and 0620 is 400.
func modeInDecimal(text string) (mode int, ok bool) {
	usual := []int{
		0o400, 0o440, 0o444, 0o500, 0o540, 0o544, 0o550, 0o554, 0o555,
		0o600, 0o604, 0o640, 0o644, 0o650, 0o654, 0o655, 0o660, 0o664, 0o666,
		0o700, 0o701, 0o705, 0o710, 0o711, 0o740, 0o744, 0o750, 0o751, 0o754, 0o755, 0o760, 0o766,
		0o770, 0o771, 0o774, 0o775,
		0o1755, 0o1770, 0o1777, 0o2750, 0o2755, 0o2770, 0o2775, 0o4750, 0o4755, 0o6755,
	}
	for _, rights := range []int{0o400, 0o600, 0o644, 0o664, 0o700, 0o755, 0o777} {
		usual = append(usual, fileType|rights, linkType|rights)
	}
	i := slices.IndexFunc(usual, func(mode int) bool { return strconv.Itoa(mode) == text })
	if i < 0 {
		return 0, false
	}
	return usual[i], true
}
