"""A small project to try Naam on. Its people and events are invented."""

from webapp.domain.records import Record
from webapp.services.accounts import accounts
from webapp.services.corpus import ingestion
from webapp.services.projects import projects
from webapp.services.projects.context import list_project_contexts
from webapp.services.workspace.workspace import Workspace

_DOCUMENTS = {
    "น้ำท่วมน่าน": """\
ฝนตกหนักติดต่อกันสามวัน ทำให้แม่น้ำน่านเอ่อล้นเข้าท่วมบ้านเรือนในอำเภอท่าวังผา จังหวัดน่าน
ดร.มะลิ ใจงาม นักวิจัยจากมหาวิทยาลัยดอยเมฆ กล่าวว่า ระดับน้ำน่าจะลดลงภายในสุดสัปดาห์นี้
กรมชลประทานส่งเครื่องสูบน้ำจากเชียงใหม่และลำปางเข้าไปช่วยเหลือตั้งแต่เมื่อคืน
ชาวบ้านที่บาดเจ็บถูกนำตัวไปรักษาที่โรงพยาบาลดอยเมฆ และทุกคนปลอดภัยแล้ว
นายเมฆ ทองฟ้าใส ผู้ใหญ่บ้านห้วยหมอก ขอให้กระทรวงสาธารณสุข (สธ.) เร่งส่งยาและน้ำดื่ม
โรงพยาบาลดอยเมฆแถลงว่า จะเปิดหน่วยแพทย์เคลื่อนที่ในวันพรุ่งนี้
มูลนิธิช้างน้อย 🐘 รับบริจาคสิ่งของที่วัดป่าสายรุ้งตลอดเดือนนี้
ดร.มะลิจะกลับไปสำรวจบ้านห้วยหมอกอีกครั้งหลังน้ำลด""",
    "การค้าชายแดน": """\
ไทยและลาวตกลงจะขยายเวลาเปิดด่านชายแดนอีกวันละสองชั่วโมง
การประชุมจัดขึ้นที่เวียงจันทน์ โดยมี น.ส.ดาวเรือง แสงจันทร์งาม เป็นหัวหน้าคณะเจรจา
บริษัท ข้าวหอมทุ่งทอง จำกัด คาดว่าปีหน้าจะส่งข้าวไปเวียดนามและจีนได้มากขึ้น
ญี่ปุ่นเสนอให้ทุนสร้างสะพานข้ามแม่น้ำโขงแห่งใหม่ที่ จ.บึงกาฬ
พ.ต.อ.สายชล ภูผาแก้ว กล่าวว่า สำนักงานตำรวจแห่งชาติจะเพิ่มกำลังเจ้าหน้าที่ในช่วงเทศกาล
ผู้ค้ารายย่อยนัดรวมตัวกันหน้ากระทรวงพาณิชย์ในเช้าวันจันทร์
ราคาสินค้าส่วนใหญ่ยังไม่เปลี่ยนแปลง""",
    "ฟุตบอลเยาวชน": """\
ไทยชนะมาเลเซีย 2-1 ในการแข่งขันฟุตบอลเยาวชนที่สงขลาเมื่อวานนี้
ด.ช.ต้นกล้า นาคำหอม นักเรียนโรงเรียนบ้านปลายฝน ยิงประตูชัยในนาทีสุดท้าย
ทีมจะเดินทางกลับกรุงเทพฯ คืนนี้ และเก็บตัวต่อที่มหาวิทยาลัยดอยเมฆ
นางใบตอง นาคำหอม บอกว่าจะตามไปเชียร์ลูกชายถึงสิงคโปร์""",
}


def create_demo_project(workspace: Workspace) -> None:
    """Create the demo project, unless the owner already has a project."""
    owner = accounts.get_or_create_owner(workspace)
    if not list_project_contexts(workspace, owner):
        records = (Record(line, document=name) for name, text in _DOCUMENTS.items() for line in text.splitlines())
        ingestion.store_records(projects.create_project(workspace, owner, "demo"), records, "demo")
