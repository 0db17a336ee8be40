#pragma once

#include "core/store/uploads.h"
#include "noflip/v1/model_service.pb.h"
#include "server/handlers/rpc_context.h"

// Rows and files as streams.
namespace noflip {

// Reads a whole upload. If the caller breaks it off, nothing of it is kept.
template <typename Piece>
absl::Status Receive(Registry& registry, RpcContext& rpc) {
  Uploader uploader(registry);
  while (true) {
    Piece piece;
    ASSIGN_OR_RETURN(const bool more, rpc.Read(piece));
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
  return rpc.Write(upload);
}

// `dev` goes with the first chunk.
inline absl::Status Send(const absl::StatusOr<Files>& files, RpcContext& rpc,
                         const std::optional<v1::Point>& dev = std::nullopt) {
  constexpr size_t kChunkBytes = 1 << 20;  // gRPC clients take 4 MiB a message by default.
  RETURN_IF_ERROR(files.status());
  v1::FileChunk chunk;
  if (dev) *chunk.mutable_dev() = *dev;
  for (const auto& [path, bytes] : *files) {
    chunk.set_path(path);
    for (size_t at = 0; at == 0 || at < bytes.size(); at += kChunkBytes) {
      chunk.set_data(bytes.view().substr(at, kChunkBytes));
      RETURN_IF_ERROR(rpc.Write(chunk));
      chunk.clear_dev();
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
