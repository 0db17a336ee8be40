#pragma once

#include "core/store/uploads.h"
#include "noflip/v1/model_service.pb.h"
#include "server/exchange.h"

// Rows and files as streams.
namespace noflip {

// Reads a whole upload. Nothing stays of one that its caller breaks off.
template <typename Piece>
absl::Status Receive(Registry& registry, Exchange& exchange) {
  Uploader uploader(registry);
  while (true) {
    Piece piece;
    ASSIGN_OR_RETURN(const bool more, exchange.Read(piece));
    if (!more) break;
    if constexpr (std::is_same_v<Piece, v1::UploadRowsRequest>) {
      RETURN_IF_ERROR(uploader.AddRows(piece.rows()));
    } else {
      RETURN_IF_ERROR(uploader.AddPiece(piece.chunk().path(), piece.chunk().data()));
    }
  }
  ASSIGN_OR_RETURN(const StagedUpload staged, uploader.Finish());
  v1::Upload upload;
  upload.set_id(staged.id);
  *upload.mutable_expire_time() = staged.expire_time;
  return exchange.Write(upload);
}

inline absl::Status Send(const absl::StatusOr<Files>& files, Exchange& exchange) {
  constexpr size_t kChunkBytes = 1 << 20;
  RETURN_IF_ERROR(files.status());
  for (const auto& [path, bytes] : *files) {
    v1::FileChunk chunk;
    chunk.set_path(path);
    for (size_t at = 0; at == 0 || at < bytes.size(); at += kChunkBytes) {
      chunk.set_data(bytes.view().substr(at, kChunkBytes));
      RETURN_IF_ERROR(exchange.Write(chunk));
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
