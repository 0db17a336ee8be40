#pragma once

#include "core/base/error_info.h"

// The reasons why a file of rows is refused, where a field of RowFormat is a way out. Only the CLI
// reads such files, and client/cli/advice.cc names its flags for these fields.
namespace noflip::reasons {

// In these three, {role} is "text" or "label".
inline constexpr ErrorReason kUnclearColumn{"UNCLEAR_COLUMN", "name one with `{role}_column`"};
inline constexpr ErrorReason kSeveralColumns{"SEVERAL_COLUMNS",
                                             "name or number one with `{role}_column`"};
inline constexpr ErrorReason kColumnPerPerson{
    "COLUMN_PER_PERSON",
    "name or number one with `{role}_column`, or give each person's label a row of its own, so "
    "that the commonest wins"};
inline constexpr ErrorReason kColumnZero{"COLUMN_ZERO",
                                         "`text_column` and `label_column` count columns from 1"};
inline constexpr ErrorReason kNoHeader{
    "NO_HEADER",
    "add the header \"text,label\", or give names or numbers with `text_column` and "
    "`label_column`"};
inline constexpr ErrorReason kTableOrTexts{
    "TABLE_OR_TEXTS",
    "for a table add a header, or give `text_column` and `label_column`; for texts use a JSON "
    "array"};
inline constexpr ErrorReason kHeaderOrRow{
    "HEADER_OR_ROW",
    "for a header give `text_column` {text_name} and `label_column` {label_name}, and for a row "
    "give {text_number} and {label_number}"};
inline constexpr ErrorReason kNumberedHeaderOrRow{
    "NUMBERED_HEADER_OR_ROW",
    "if it is a header, change it to \"text,label\", and for a row give `text_column` "
    "{text_number} and `label_column` {label_number}"};
inline constexpr ErrorReason kNoTexts{
    "NO_TEXTS", "check for a stray quote, or name the column with `text_column`"};
inline constexpr ErrorReason kNotOneText{
    "NOT_ONE_TEXT", "give each text a row, or name another key with `text_column`"};
inline constexpr ErrorReason kRivalLabelColumn{"RIVAL_LABEL_COLUMN",
                                               "say which is the label with `label_column`"};
inline constexpr ErrorReason kMergedLabelHeader{
    "MERGED_LABEL_HEADER", "number one with `label_column`, or give each label a row"};
inline constexpr ErrorReason kUnnamedLabel{"UNNAMED_LABEL",
                                           "fill that in, or choose a column with `label_column`"};
inline constexpr ErrorReason kNoChoices{
    "NO_CHOICES", "export them as CSV, and name the label with `label_column`"};

inline constexpr ErrorReason kLabelIsList{"LABEL_IS_LIST",
                                          "if the whole cell is one label, set `literal_labels`"};
inline constexpr ErrorReason kAmbiguousLabel{
    "AMBIGUOUS_LABEL",
    "give each such row one label or remove it, or set `literal_labels` if it is a label"};
inline constexpr ErrorReason kMissingValue{
    "MISSING_VALUE",
    "or set `literal_labels` if \"{marker}\" is a label and marks no missing value"};

inline constexpr ErrorReason kWrongEncoding{
    "WRONG_ENCODING", "save the file as UTF-8, or name its `encoding`, such as windows-1252"};
inline constexpr ErrorReason kUnknownEncoding{"UNKNOWN_ENCODING",
                                              "`encoding` takes the names that `iconv -l` lists"};
inline constexpr ErrorReason kAlreadyUtf8{"ALREADY_UTF8", "leave `encoding` empty"};

}  // namespace noflip::reasons
